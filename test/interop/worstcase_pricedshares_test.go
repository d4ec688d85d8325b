//go:build interop

package interop

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"

	"github.com/clearwatch/clearwatch/verdict"
)

// The share goes by the feed of DAI, so it is worth $1. Its asset has only the default budget if that has no feed.
func TestARedemptionIsNoWayAroundADollarLimit(t *testing.T) {
	m := onMainnet(t)
	start := func(r lendingRun, assetFeed string) proposal {
		r.deployFeeds()
		r.limitDollars(r.me, object{"per_day": 100})
		r.trust("Friend", friend)
		shares := r.newKey("priced vault").Address
		r.construct(shares, shared.ours["CappingVault"], usdc)
		deposit := r.held(usdc, r.me)
		r.given(approve(usdc, shares, abi.MaxUint256), call(shares, "deposit(uint256,address)", deposit, r.me))
		r.startGuard(shared.url, fmt.Sprintf("%s, feeds: {%q: {address: %q}, USDC: {address: %q}}",
			neverPolls, shares, daiFeed.address, assetFeed))
		return r.withNextNonce(r.sender.propose(call(shares, "redeem(uint256,address,address)", dollars(10_000), r.me, r.me)), 0)
	}
	m.lend("for an asset with no price", func(r lendingRun) {
		redemption := start(r, "off")
		v := r.check(redemption)
		if v.Authorises {
			redemption.execute()
			r.allowed(r.sender.propose(transfer(usdc, friend, dollars(2400))))
			r.t.Fatal("safe verdicts let $2,400 go of a wallet that may lose $100")
		}
		r.expectFinding(v, verdict.Review, "spend-limit")
	})
	m.lend("for one with a price", func(r lendingRun) {
		r.allowed(start(r, usdcFeed.address.Hex()))
	})
}
