//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/daemon/home"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// The operator approves a swap on Uniswap's own router only after its deadline has passed.
func TestAnApprovedSwapIsRetriedWithAFreshQuote(t *testing.T) {
	node := startAnvil(t)
	uniswap := node.deployUniswapV3()
	node.send(usdc, "approve(address,uint256)", uniswap.router, dollars(1000))
	limit := fmt.Sprintf(`{asset: "%s", per_request: 50}`, usdc)
	contracts := fmt.Sprintf("contracts: {uniswap-v3-router: %q}, poll:", uniswap.router)
	guard := gt.Start(t, strings.Replace(gt.LocalConfig(node.url, limit), "poll:", contracts, 1))
	swap := func(minimumInCents int64, lifetime time.Duration) *verdict.Verdict {
		minimum := new(big.Int).Div(ether(minimumInCents), big.NewInt(100))
		deadline := guard.Clock.Now().Add(lifetime).Unix()
		params := fmt.Sprintf("(%s,%s,%d,%s,%s)", v3Path(usdc, wrapped, dai), wallet, deadline, dollars(100), minimum)
		data := node.calldata("exactInput((bytes,address,uint256,uint256,uint256))", params)
		return guard.Check(t, object{"to": uniswap.router, "data": data, "willRetry": true})
	}
	stopped := swap(9800, 10*time.Minute)
	gt.Expect(t, stopped, verdict.Review, "spend-limit")

	guard.Clock.Advance(time.Hour)
	node.cast("rpc", "evm_mine", guard.Clock.Now().Unix())
	if again := swap(9790, 10*time.Minute); again.ID != stopped.ID {
		t.Errorf("a retry raised another verdict: %+v", again.Findings)
	}
	must(guard.Client(t, home.Operator).Settle(t.Context(), stopped.ID, true))
	gt.Expect(t, swap(9600, 10*time.Minute), verdict.Review, "spend-limit", "verdict-stale")
	gt.Expect(t, swap(9800, 24*time.Hour), verdict.Review, "spend-limit", "verdict-stale")
	gt.Expect(t, swap(9750, 10*time.Minute), verdict.Safe, "operator-approved", "spend-limit")
	if second := swap(9750, 10*time.Minute); second.Decision != verdict.Review {
		t.Errorf("a second retry is %s", second.Decision)
	}
}
