//go:build interop

package interop

import (
	"testing"

	"github.com/clearwatch/clearwatch/verdict"
)

// With its feed switched off, stETH has the default budget, which no usd limit bounds.
func TestAStakeWithNoPriceIsNoWayAroundADollarLimit(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	start := func(r lendingRun, feeds string) {
		r.deployFeeds()
		r.limitDollars(r.me, object{"per_day": 100})
		r.trust("Friend", friend)
		r.startGuard(shared.url, neverPolls+", feeds: "+feeds)
	}
	m.lend("with no price", func(r lendingRun) {
		start(r, `{stETH: {address: "off"}}`)
		staking := r.sender.propose(lidoStake(ether(10)))
		v := r.check(staking)
		if v.Authorises {
			staking.execute()
			r.allowed(r.sender.propose(transfer(stETH, friend, ether(2))))
			r.t.Fatal("safe verdicts let $5,140 go of a wallet that may lose $100")
		}
		r.expectFinding(v, verdict.Review, "spend-limit")
	})
	m.lend("with a price", func(r lendingRun) {
		start(r, "{}")
		r.does("Stake 10 ETH", lidoStake(ether(10)))
	})
}
