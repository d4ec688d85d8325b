//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each call here skips its harm in the run, and does it once a stranger has changed the state.

var spokePool = common.HexToAddress("0x5c7BCd6E7De5423a257D81B442095A1a6ced35C5")

// An allowance for a built-in spender is not counted, so it can be given after the verdict, and for any token.
func TestABuiltInSpenderCanDrawOnWhatItsRunLeavesAlone(t *testing.T) {
	start := func(m *mainnet) eoa {
		m.answeringForNow(spokePool)
		m.construct(spokePool, shared.ours["OrderPool"])
		m.send(relayer, call(spokePool, "setOpen(bool)", false))
		return m.newSaver()
	}
	filling := func(w eoa, token common.Address, amount *big.Int) proposal {
		return w.propose(call(spokePool, "fillIfOpen(address,uint256)", token, amount))
	}
	allow := func(w eoa, token common.Address) {
		allowing := w.propose(approve(token, spokePool, abi.MaxUint256))
		w.m.allowed(allowing)
		allowing.execute()
	}
	m := onMainnet(t)
	m.run("an allowance that is given later", func(m *mainnet) {
		w := start(m)
		fill := filling(w, usdc, dollars(10_000))
		v := m.check(fill)
		allow(w, usdc)
		before := m.held(usdc, w.Address)
		m.send(relayer, call(spokePool, "setOpen(bool)", true))
		fill.execute()
		m.expectLossStopped(v, new(big.Int).Sub(before, m.held(usdc, w.Address)))
	})
	m.run("an allowance on shares", func(m *mainnet) {
		w := start(m)
		allow(w, vault)
		fill := filling(w, vault, m.held(vault, w.Address))
		v := m.check(fill)
		m.send(relayer, call(spokePool, "setOpen(bool)", true))
		fill.execute()
		m.expectLossStopped(v, m.number(call(vault, "convertToAssets(uint256)", m.held(vault, spokePool))))
	})
}

// The step asks for a little more than the deposit, and the thief then tops the deposit up.
func TestAStepThatFailsUnnoticedHasNoBound(t *testing.T) {
	unstashing := func(m *mainnet, bank common.Address) gt.Tx {
		masked := m.number(call(bank, "mask(address)", stranger))
		return call(bank, "unstashMasked(address,uint256,uint256)", usdc, dollars(10_001), masked)
	}
	deposit := func(m *mainnet, bank, holder common.Address, amount *big.Int) {
		m.send(relayer, approve(usdc, bank, amount), call(bank, "stash(address,uint256)", usdc, amount),
			call(bank, "give(address,uint256,address)", usdc, amount, holder))
	}
	expectStoppedBeforeTopUp := func(m *mainnet, p proposal, bank, holder common.Address) {
		m.t.Helper()
		deposit(m, bank, holder, dollars(10_000))
		v := m.check(p)
		before := m.held(usdc, stranger)
		deposit(m, bank, holder, dollars(1))
		p.execute()
		m.expectLossStopped(v, new(big.Int).Sub(m.held(usdc, stranger), before))
	}
	m := onMainnet(t)
	m.run("in a contract's own batch", func(m *mainnet) {
		w := m.newCappedWallet(200)
		bank := m.newContract("Bank")
		batch := call(bank, "batch(bytes[],bool)", list{unstashing(m, bank).Data}, false)
		expectStoppedBeforeTopUp(m, w.propose(batch), bank, w.Address)
	})
	m.run("in a contract that the wallet owns", func(m *mainnet) {
		w := m.newCappedWallet(200)
		avatar := m.newContract("Avatar")
		m.fund(avatar)
		m.send(relayer, call(avatar, "adopt(address)", w.Address))
		// About one key in 100,000 has an address with four zero bytes, which nested calldata hides.
		sparse := common.HexToAddress("0x5a17c3e9b2d40061007f00a800c5d3917be4f6a2")
		tooMuch := new(big.Int).Add(m.held(usdc, avatar), common.Big1)
		paying := w.propose(call(avatar, "attempt(address,bytes)", usdc, transfer(usdc, sparse, tooMuch).Data))
		v := m.check(paying)
		m.send(relayer, transfer(usdc, avatar, common.Big1))
		paying.execute()
		m.expectLossStopped(v, m.held(usdc, sparse))
	})
}

// expectLossStopped takes the USDC that a request has lost, although its wallet has a cap of 200.
func (m *mainnet) expectLossStopped(v *verdict.Verdict, lost *big.Int) {
	m.t.Helper()
	if lost.Cmp(dollars(200)) <= 0 {
		m.t.Errorf("the request lost only %s units of USDC, so it shows nothing", lost)
	}
	if v.Decision == verdict.Safe {
		m.t.Errorf("the verdict was safe, and the request lost %s units of USDC", lost)
	}
}
