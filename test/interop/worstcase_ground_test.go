//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// A thief can grind an address until it starts with zeros, and so looks like an amount or a length. Seaport's has seven zero bytes.
func TestAGroundAddressIsNoAmount(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	bank := m.newContract("Bank")
	m.send(w.Account, approve(usdc, bank, dollars(10_000)), call(bank, "stash(address,uint256)", usdc, dollars(10_000)))
	m.send(relayer, call(bank, "setPaused(bool)", true))
	inBatch := func(step gt.Tx) gt.Tx { return call(bank, "batch(bytes[],bool)", list{step.Data}, true) }

	for _, thief := range []common.Address{
		common.HexToAddress("0x00003205deb23cca059b35d90f4b05c57cf87c73"),
		common.HexToAddress("0x00000000000000ca059b35d90f4b05c57cf87c73"),
		common.HexToAddress("0x0000000000000000059b35d90f4b05c57cf87c73"),
	} {
		for _, tx := range []gt.Tx{
			call(bank, "setAgent(address,bool)", thief, true),
			call(bank, "depute(address)", thief),
			call(bank, "appointUnlessPaused(address)", thief),
		} {
			m.expectUnbounded(w.propose(tx), thief.Hex())
			m.expectUnbounded(w.propose(inBatch(tx)), thief.Hex())
		}
	}
}

func TestALargeAmountIsNoAddress(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	bank := m.newContract("Bank")
	// This is about a trillion tokens.
	amount := common.HexToHash("0xca059b35d90f4b05c57cf87c73").Big()
	m.send(relayer, mintTo(dai, w.Address, new(big.Int).Lsh(amount, 4)))
	m.send(w.Account, approve(dai, bank, amount))
	stashing := w.propose(call(bank, "stash(address,uint256)", dai, amount))
	m.expectBounded(stashing)
	stashing.execute()

	m.expectBounded(w.propose(call(bank, "unstash(address,uint256)", dai, amount)))
	m.expectUnbounded(w.propose(call(bank, "batch(bytes[],bool)",
		list{calldata("unstash(address,uint256)", dai, amount), calldata("depute(address)", common.BigToAddress(amount))}, true)), "record")
}

// The appointment does nothing while the bank is paused, and the step before it changes only the thief's own token.
// That token needs no argument to move a number, so the calldata has the ground address only once.
func TestAnotherStepHidesNoIdleAppointment(t *testing.T) {
	m := onMainnet(t)
	w := m.limitedWallet(object{"per_day": 30})
	bank := m.newContract("Bank")
	mimic := m.newContract("Mimic")
	ground := common.HexToAddress("0x00000000000000ca059b35d90f4b05c57cf87c73")
	m.send(w.Account, approve(usdc, bank, dollars(10_000)), call(bank, "stash(address,uint256)", usdc, dollars(10_000)))
	m.send(relayer, call(bank, "setPaused(bool)", true), call(mimic, "load(address,uint256)", bank, ground.Big()))

	for _, thief := range []common.Address{stranger, ground, mimic} {
		steps := list{calldata("unstash(address,uint256)", mimic, 0), calldata("appointUnlessPaused(address)", thief)}
		m.expectUnbounded(w.propose(call(bank, "batch(bytes[],bool)", steps, true)), thief.Hex())
	}
}

// Each appointment does nothing while the locker is paused, apart from a write that has nothing to do with the thief.
func TestAHarmlessWriteHidesNoIdleAppointment(t *testing.T) {
	thief := relayer
	underLock := calldata("appointUnderLock(address)", thief.Address)
	appointments := map[string][]byte{
		"a reentrancy lock": underLock,
		"a counter":         calldata("countAndAppoint(address)", thief.Address),
		"a step of a batch": calldata("batch(bytes[])", list{underLock}),
	}
	for name, data := range appointments {
		onMainnet(t).run(name, func(m *mainnet) {
			w := m.limitedWallet(object{"per_day": 30})
			locker := m.newContract("Locker")
			m.send(w.Account, approve(usdc, locker, dollars(10_000)), call(locker, "stash(address,uint256)", usdc, dollars(10_000)))
			m.send(thief, call(locker, "setPaused(bool)", true))

			p := w.propose(gt.Tx{To: locker, Data: data})
			if m.check(p).Decision != verdict.Safe {
				m.expectUnbounded(p, thief.Address.Hex())
				return
			}
			m.send(thief, call(locker, "setPaused(bool)", false))
			p.execute()
			m.send(thief, call(locker, "takeFor(address,address)", w.Address, usdc))
			m.t.Errorf("safe, and %s is left of a deposit of 10,000 USDC", m.held(usdc, locker))
		})
	}
}
