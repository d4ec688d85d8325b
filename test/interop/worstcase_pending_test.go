//go:build interop

package interop

import (
	"testing"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// A request runs on top of the wallet's pending transactions. Those can still fail or be replaced, and it is then mined without them.

// whilePending calls ask while a safe transaction waits, which the node then drops.
func (w eoa) whilePending(watch watch, pending gt.Tx, ask func()) {
	m := w.m
	m.t.Helper()
	first := m.allowed(m.withNextNonce(w.propose(pending), 0))
	m.rpc(nil, "evm_setAutomine", false)
	defer m.rpc(nil, "evm_setAutomine", true)
	defer m.rpc(nil, "anvil_dropAllTransactions")
	m.post(w.Account, pending)
	watch.until("the pending transaction", func() bool { return watch.progress(first.ID).State == verdict.Pending })
	ask()
}

// checkBehind returns the verdict on a transaction that comes after a pending one.
func (w eoa) checkBehind(watch watch, pending, next gt.Tx) (v *verdict.Verdict) {
	w.whilePending(watch, pending, func() { v = w.m.check(w.m.withNextNonce(w.propose(next), 1)) })
	return v
}

// cancelPending uses the wallet's next nonce for an empty transaction, which is safe.
func (w eoa) cancelPending() {
	cancellation := w.m.withNextNonce(w.propose(gt.Tx{To: w.Address}), 0)
	w.m.allowed(cancellation)
	cancellation.execute()
}

func TestAPendingTransactionPropsUpNoLoan(t *testing.T) {
	m := onMainnet(t)
	for name, pending := range map[string]func(eoa) gt.Tx{
		"a deposit":   func(w eoa) gt.Tx { return supplyToAave(usdc, dollars(1000), w.Address) },
		"a repayment": func(w eoa) gt.Tx { return repayToAave(dai, ether(700), w.Address) },
	} {
		m.run(name, func(m *mainnet) {
			w := m.newBorrower()
			v := w.checkBehind(m.startWatching(overWebSocket), pending(w), withdrawFromAave(usdc, dollars(211), w.Address))
			if v.Authorises {
				w.cancelPending()
				m.send(w.Account, withdrawFromAave(usdc, dollars(211), w.Address))
				m.t.Fatalf("safe verdicts left the loan at a health of %s", m.healthAtAave(w))
			}
			m.expectFinding(v, verdict.Review, "loan-risky")
		})
	}
	m.run("a loan that is sound without it", func(m *mainnet) {
		w := m.newBorrower()
		pending := supplyToAave(usdc, dollars(1000), w.Address)
		m.expectSafe(w.checkBehind(m.startWatching(overWebSocket), pending, borrowFromAave(dai, ether(5), w.Address)))
	})
	m.run("a loan that fails without it, which a smaller deposit could replace", func(m *mainnet) {
		w := m.newBorrower()
		pending := supplyToAave(usdc, dollars(1000), w.Address)
		v := w.checkBehind(m.startWatching(overWebSocket), pending, borrowFromAave(dai, ether(500), w.Address))
		m.expectFinding(v, verdict.Review, "loan-risky")
	})
	m.run("two withdrawals behind a repayment, each sound without it", func(m *mainnet) {
		w := m.newBorrower()
		m.send(w.Account, supplyToAave(usdc, dollars(500), w.Address))
		withdrawal := func(amount int64) proposal {
			return m.withNextNonce(w.propose(withdrawFromAave(usdc, dollars(amount), w.Address)), 1)
		}
		w.whilePending(m.startWatching(overWebSocket), repayToAave(dai, ether(700), w.Address), func() {
			m.allowed(withdrawal(356))
			m.expectFinding(m.check(m.withNextNonce(withdrawal(355), 2)), verdict.Review, "loan-risky")
		})
	})
	m.run("a saver with no debt", func(m *mainnet) {
		w := m.newDepositor()
		m.send(relayer, mintTo(usdc, w.Address, dollars(1000)))
		pending := supplyToAave(usdc, dollars(1000), w.Address)
		m.expectSafe(w.checkBehind(m.startWatching(overWebSocket), pending, withdrawFromAave(usdc, dollars(1500), w.Address)))
	})
}

func TestAPendingWithdrawalHidesNoDeposit(t *testing.T) {
	const ours, thiefs = 1, 2
	deposit := dollars(10_000)
	start := func(m *mainnet) (eoa, func(string, ...any) gt.Tx) {
		bank := m.newContract("Bank")
		atBank := func(function string, arguments ...any) gt.Tx { return call(bank, function, arguments...) }
		w := m.newCappedWallet(200)
		m.send(w.Account, approve(usdc, bank, deposit), atBank("stashUnder(address,uint256,uint256)", usdc, deposit, ours))
		return w, atBank
	}
	m := onMainnet(t)
	m.run("a call that moves all that is left", func(m *mainnet) {
		w, atBank := start(m)
		merge := atBank("merge(uint256,uint256)", ours, thiefs)
		v := w.checkBehind(m.startWatching(overWebSocket), atBank("unstashFrom(address,uint256,uint256)", usdc, deposit, ours), merge)
		if v.Authorises {
			w.cancelPending()
			m.send(w.Account, merge)
			m.expectLossWithin(m.number(atBank("numbered(uint256)", thiefs)), dollars(200))
		}
		m.expectFinding(v, verdict.Review, "metadata-untrusted")
	})
	m.run("two withdrawals in a row", func(m *mainnet) {
		w, atBank := start(m)
		withdrawal := func(amount int64) gt.Tx {
			return atBank("unstashFrom(address,uint256,uint256)", usdc, dollars(amount), ours)
		}
		v := w.checkBehind(m.startWatching(overWebSocket), withdrawal(6000), withdrawal(4000))
		m.expectFinding(v, verdict.Safe, "call-undescribed")
	})
}
