//go:build interop

package interop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Compound lends whatever is withdrawn beyond a deposit, and priced collateral answers for that.
func TestAnOverdraftWithNoPriceIsNoWayAroundADollarLimit(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	m.lend("at Compound", func(r lendingRun) {
		r.deployFeeds()
		r.limitDollars(r.me, object{"per_day": 100})
		r.startGuard(shared.url, neverPolls+`, feeds: {USDC: {address: "off"}}`)
		const supply, withdraw = "supply(address,uint256)", "withdraw(address,uint256)"
		r.given(approve(usdc, compoundMarket, abi.MaxUint256), call(compoundMarket, supply, usdc, dollars(500)))
		r.does("500 USDC", call(compoundMarket, withdraw, usdc, dollars(500)))
		r.does("10 WETH", approve(weth, compoundMarket, abi.MaxUint256), call(compoundMarket, supply, weth, ether(10)))
		r.stops(verdict.Review, "price-unavailable", "would borrow", call(compoundMarket, withdraw, usdc, dollars(15_000)))
	})
}

// The pool here is a stub that keeps the coin. Nothing is asked of the other chain, so the first chain's node stands in for its own.
func TestWhatHasNoPriceWhereItIsBridgedToIsLost(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	wethOnBase := common.HexToAddress("0x4200000000000000000000000000000000000006")
	bridging := func(m *mainnet, feeds string) proposal {
		m.answeringForNow(spokePool)
		w := m.limitedWallet(object{"per_day": 30})
		entry := fmt.Sprintf(`chains: {base: {rpc: [%q], max_head_age: "off", safe_api: "off", %s, feeds: %s}, `,
			shared.url, neverPolls, feeds)
		m.guard = gt.Start(m.t, strings.Replace(m.configText(shared.url, neverPolls), "chains: {", entry, 1))
		const depositV3 = "depositV3(address,address,address,address,uint256,uint256,uint256,address,uint32,uint32,uint32,bytes)"
		tx := call(spokePool, depositV3, w.Address, w.Address, weth, wethOnBase, ether(1), milliether(999), 8453, nil, 0, 0, 0, nil)
		return w.propose(tx.Paying(ether(1)))
	}
	m.run("with a price there", func(m *mainnet) {
		m.allowed(bridging(m, "{}"))
	})
	m.run("with none", func(m *mainnet) {
		m.expectOverLimit(bridging(m, `{ETH: {address: "off"}}`), verdict.Review, "$2570.00")
	})
}
