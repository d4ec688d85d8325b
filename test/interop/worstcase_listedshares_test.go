//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"

	"github.com/clearwatch/clearwatch/verdict"
)

// An operator lists a token to use its symbol. That says nothing of what it is worth.
func TestAListedShareCountsAsItsAsset(t *testing.T) {
	m := onMainnet(t)
	m.deployAave()
	for name, limit := range map[string]object{
		"under a usd limit":          {"asset": "usd", "per_day": 100},
		"under a limit on its asset": {"asset": usdc, "per_day": 100},
	} {
		m.lend(name, func(r lendingRun) {
			r.deployFeeds()
			r.trust("Friend", friend)
			r.wallets[0]["limits"] = list{limit}
			r.given(approve(usdc, aavePool, abi.MaxUint256), supplyToAave(usdc, dollars(10_000), r.me),
				approve(usdc, vault, abi.MaxUint256), call(vault, "deposit(uint256,address)", dollars(10_000), r.me))
			fifthOfShares := new(big.Int).Div(r.held(vault, r.me), big.NewInt(5))
			r.startGuard(shared.url, fmt.Sprintf("%s, tokens: {aUSDC: %q, vUSDC: %q}", neverPolls, aaveUSDC.receipt, vault))

			r.stops(verdict.Review, "spend-limit", "over its limit of", transfer(aaveUSDC.receipt, friend, dollars(2400)))
			r.stops(verdict.Review, "spend-limit", "over its limit of", transfer(vault, friend, fifthOfShares))
			r.does("Send", transfer(aaveUSDC.receipt, friend, dollars(99)))
			r.does("Withdraw all", withdrawFromAave(usdc, abi.MaxUint256, r.me))
			r.does("Redeem", call(vault, "redeem(uint256,address,address)", r.held(vault, r.me), r.me, r.me))
		})
	}
}

// A limit on one request bounds no day, so it cannot stand in for the asset's budget.
func TestAShareWithNoDailyLimitCountsAsItsAsset(t *testing.T) {
	m := onMainnet(t)
	m.deployAave()
	m.lend("under a usd limit", func(r lendingRun) {
		r.deployFeeds()
		r.trust("Friend", friend)
		r.wallets[0]["limits"] = list{object{"asset": "usd", "per_day": 100}, object{"asset": aaveUSDC.receipt, "per_request": 90}}
		r.given(approve(usdc, aavePool, abi.MaxUint256), supplyToAave(usdc, dollars(10_000), r.me))

		payment := transfer(aaveUSDC.receipt, friend, dollars(80))
		r.does("Send", payment)
		r.stops(verdict.Review, "spend-limit", "$160.0", payment)
	})
}
