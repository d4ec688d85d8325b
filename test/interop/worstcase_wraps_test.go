//go:build interop

package interop

import (
	"testing"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// In each case one form of the coin may lose 1 a day, and the other has only the default budget.
func TestAWrapIsNoWayAroundALimit(t *testing.T) {
	unwrap := func(amount int64) gt.Tx { return call(weth, "withdraw(uint256)", ether(amount)) }
	wrap := func(amount int64) gt.Tx { return call(weth, "deposit()").Paying(ether(amount)) }
	newHolder := func(m *mainnet, limits ...any) eoa {
		m.trust("Friend", friend)
		w := m.newWalletForFees("holder")
		m.wallets[0]["limits"] = limits
		m.send(relayer, gt.Tx{To: w.Address, Value: ether(40)})
		return w
	}
	m := onMainnet(t)
	m.run("on the wrapped coin", func(m *mainnet) {
		w := newHolder(m, object{"asset": weth, "per_day": 1})
		m.send(w.Account, wrap(40))
		unwrapping := m.withNextNonce(w.propose(unwrap(40)), 0)
		if m.isSafe(unwrapping) {
			unwrapping.execute()
			m.allowed(w.propose(gt.Tx{To: friend, Value: ether(9)}))
			m.t.Fatal("safe verdicts let 9 WETH go of a wallet that may lose 1")
		}

		watch := m.startWatching(overWebSocket)
		unwrapping = w.propose(unwrap(1))
		v := m.allowed(unwrapping)
		unwrapping.execute()
		watch.expectQuiet(v)
		m.expectFinding(m.check(w.propose(unwrap(1))), verdict.Review, "spend-limit")
		m.allowed(w.propose(wrap(1)))
	})
	m.run("on the coin", func(m *mainnet) {
		w := newHolder(m, object{"asset": "native", "per_day": 1}, object{"asset": weth, "per_request": 10})
		wrapping := m.withNextNonce(w.propose(wrap(40)), 0)
		if m.isSafe(wrapping) {
			wrapping.execute()
			m.allowed(w.propose(transfer(weth, friend, ether(9))))
			m.t.Fatal("safe verdicts let 9 ETH go of a wallet that may lose 1")
		}
		m.allowed(w.propose(wrap(1)))
	})
	m.run("on the wrapped coin of a funder", func(m *mainnet) {
		w := newHolder(m, object{"asset": weth, "per_day": 1})
		sibling := m.newWalletForFees("sibling")
		m.send(w.Account, wrap(40))
		for _, p := range []proposal{w.propose(transfer(weth, sibling.Address, ether(40))), sibling.propose(unwrap(40))} {
			m.allowed(m.withNextNonce(p, 0))
			p.execute()
		}
		if m.isSafe(sibling.propose(gt.Tx{To: friend, Value: ether(9)})) {
			m.t.Fatal("safe verdicts let 9 WETH go of a wallet that may lose 1")
		}
		m.send(w.Account, call(weth, "deposit()").Paying(milliether(10)))
		m.allowed(w.propose(transfer(weth, friend, milliether(10))))
		// The sibling's own 0.05 ETH may lose 0.0125, beside the 0.99 that is left of the limit.
		m.expectFinding(m.check(sibling.propose(gt.Tx{To: friend, Value: milliether(1005)})), verdict.Review, "spend-limit")
		m.allowed(sibling.propose(gt.Tx{To: friend, Value: milliether(990)}))
	})
	m.run("with a limit on each", func(m *mainnet) {
		w := newHolder(m, object{"asset": "native", "per_day": 1}, object{"asset": weth, "per_day": 1})
		m.allowed(w.propose(wrap(30), unwrap(20)))
	})
}
