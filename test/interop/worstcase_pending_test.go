//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// A request runs on top of the wallet's pending transactions. Those can still fail or be replaced, and it is then mined without them.

// whileUnmined calls ask while a safe request waits to be mined, which the node then drops.
func (m *mainnet) whileUnmined(watch watch, pending proposal, send, ask func()) {
	m.t.Helper()
	v := m.allowed(pending)
	m.rpc(nil, "evm_setAutomine", false)
	defer m.rpc(nil, "evm_setAutomine", true)
	defer m.rpc(nil, "anvil_dropAllTransactions")
	send()
	watch.until("the pending transaction", func() bool { return watch.progress(v.ID).State == verdict.Pending })
	ask()
}

// whilePending is whileUnmined for a call with the wallet's next nonce.
func (w eoa) whilePending(watch watch, pending gt.Tx, ask func()) {
	w.m.whileUnmined(watch, w.m.withNextNonce(w.propose(pending), 0), func() { w.m.post(w.Account, pending) }, ask)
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

// A key with no code takes any call and does nothing. It can have a delegate by the time that the call is mined.
func TestACallThatTheWalletDoesNotMakeYetHasNoBound(t *testing.T) {
	m := onMainnet(t)
	start := func(m *mainnet) (eoa, gt.Tx) {
		w := m.newDepositor()
		m.wallets[0]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
		m.trust("Friend", friend)
		m.trustDelegate("Simple7702Account", simple7702)
		return w, gt.Tx{To: w.Address, Data: entryPoint08.execute(withdrawFromAave(usdc, dollars(1000), friend))}
	}
	expectStopped := func(m *mainnet, v *verdict.Verdict, carryOut func()) {
		if v.Authorises {
			before := m.held(usdc, friend)
			carryOut()
			m.expectLossWithin(new(big.Int).Sub(m.held(usdc, friend), before), dollars(200))
		}
		m.expectFinding(v, verdict.Review, "simulation-failed")
	}
	m.run("with an authorisation that the chain passes over", func(m *mainnet) {
		w, payout := start(m)
		fields := object{"authorizationList": w.authorize(simple7702), "nonce": m.nonce(w.Address) + 2}
		later, _ := w.proposeRaw(payout, fields)
		expectStopped(m, m.check(later), func() {
			delegation := w.delegate(simple7702)
			m.allowed(delegation)
			delegation.execute()
			later.execute()
		})
	})
	m.run("behind a pending end of its delegation", func(m *mainnet) {
		w, payout := start(m)
		w.delegate(simple7702).execute()
		watch := m.startWatching(overWebSocket)
		_, ending := w.proposeRaw(gt.Tx{To: friend}, object{"authorizationList": w.authorize(common.Address{})})
		var v *verdict.Verdict
		send := func() { m.rpc(nil, "eth_sendRawTransaction", ending.request["rawTx"]) }
		m.whileUnmined(watch, ending, send, func() { v = m.check(m.withNextNonce(w.propose(payout), 1)) })
		expectStopped(m, v, func() {
			w.cancelPending()
			m.send(w.Account, payout)
		})
	})
}
