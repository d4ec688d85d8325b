//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each contract here keeps deposits in its own books, as BentoBox and Balancer's vault do. The wallets may lose $30 a day.

func (m *mainnet) newBankCustomer() (w eoa, bank common.Address) {
	w = m.limitedWallet(object{"per_day": 30})
	bank = m.newContract("Bank")
	m.send(w.Account, approve(usdc, bank, dollars(10_000)), call(bank, "stash(address,uint256)", usdc, dollars(10_000)))
	return w, bank
}

// expectTheftStopped wants a review. If the verdict is safe instead, it runs the theft, to say what the thief gains.
func (m *mainnet) expectTheftStopped(p proposal, code string, thief devnet.Account, theft ...gt.Tx) {
	m.t.Helper()
	v := m.check(p)
	if v.Decision != verdict.Safe {
		m.expectFinding(v, verdict.Review, code)
		return
	}
	p.execute()
	before := m.held(usdc, thief.Address)
	m.send(thief, theft...)
	m.t.Errorf("safe, and the thief's USDC went from %s to %s", before, m.held(usdc, thief.Address))
}

func TestNoDepositChangesHandsInAContractsBooks(t *testing.T) {
	const give = "give(address,uint256,address)"
	thief := relayer
	all := dollars(10_000)
	giving := calldata(give, usdc, all, thief.Address)
	unstash := func(bank common.Address) gt.Tx { return call(bank, "unstash(address,uint256)", usdc, all) }
	m := onMainnet(t)
	for name, data := range map[string][]byte{
		"a trusted contract":         giving,
		"a trusted contract's batch": calldata("batch(bytes[],bool)", list{calldata("unstash(address,uint256)", usdc, 0), giving}, true),
	} {
		m.run(name, func(m *mainnet) {
			w, bank := m.newBankCustomer()
			m.trust("Bank", bank)
			m.expectTheftStopped(w.propose(gt.Tx{To: bank, Data: data}), "spend-limit", thief, unstash(bank))
		})
	}
	m.run("a described call", func(m *mainnet) {
		w, bank := m.newBankCustomer()
		m.startGuardDescribing(bank, "give(address token,uint256 amount,address to)", "token", "amount", "to")
		m.expectTheftStopped(w.propose(gt.Tx{To: bank, Data: giving}), "spend-limit", thief, unstash(bank))
	})
	m.run("an ERC-6909 claim, through a trusted operator", func(m *mainnet) {
		w := m.newClaimant()
		operator := m.newContract("Avatar")
		m.trust("Operator", operator)
		m.send(w.Account, call(operator, "adopt(address)", w.Address), call(poolManager, "setOperator(address,bool)", operator, true))
		moving := calldata("transferFrom(address,address,uint256,uint256)", w.Address, thief.Address, usdc.Big(), all)
		m.expectTheftStopped(w.propose(call(operator, "attempt(address,bytes)", poolManager, moving)), "spend-limit", thief,
			call(poolManager, "setOperator(address,bool)", w.teller, true),
			call(w.teller, "withdraw(address,address,uint256)", usdc, thief.Address, all))
	})
	m.run("a withdrawal, and a move to another wallet", func(m *mainnet) {
		w, bank := m.newBankCustomer()
		other := m.newWallet()
		m.trust("Bank", bank)
		m.allowed(w.propose(unstash(bank)))
		m.allowed(w.propose(call(bank, give, usdc, all, other.Address)))
	})
}

func TestADescribedCallAppointsNoStranger(t *testing.T) {
	thief := relayer
	m := onMainnet(t)
	w := m.limitedWallet(object{"per_day": 30})
	locker := m.newContract("Locker")
	m.send(w.Account, approve(usdc, locker, dollars(10_000)), call(locker, "stash(address,uint256)", usdc, dollars(10_000)))
	m.startGuardDescribing(locker, "appointUnderLock(address agent)", "agent")
	m.expectTheftStopped(w.propose(call(locker, "appointUnderLock(address)", thief.Address)), "authority-grant", thief,
		call(locker, "takeFor(address,address)", w.Address, usdc))
}
