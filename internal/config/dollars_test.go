package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

func onBase(chainKeys, limits string) string {
	const format = "chains: {base: {rpc: \"http://127.0.0.1:1\", safe_api: off, %s}}\nwallets: [{address: %q, limits: [%s]}]"
	return fmt.Sprintf(format, strings.ReplaceAll(chainKeys, "ADDRESS", address), address, limits)
}

func TestFeedsAndDollarLimits(t *testing.T) {
	feeds := `tokens: {USDC: "ADDRESS"}, feeds: {WETH: {max_age: 30m}, DAI: {address: off}}`
	config := parse(t, onBase(feeds, `{asset: USD, per_week: 2000}`))
	base := config.Chains[0]
	if feed, _ := base.PriceFeedOf(verdict.Native); feed.MaxAge != 30*time.Minute || feed.Description != "ETH / USD" {
		t.Errorf("the coin's feed is %+v", feed)
	}
	for _, symbol := range []string{"USDC", "DAI"} {
		asset, _ := base.Listed(symbol)
		if feed, hasFeed := base.PriceFeedOf(asset); hasFeed {
			t.Errorf("%s has the feed %+v", symbol, feed)
		}
	}
	if limit, _ := config.Policy.DollarLimitOn(common.HexToAddress(address)); limit.PerWeek != "2000" || len(config.Policy.Limits) > 0 {
		t.Errorf("the policy is %+v", config.Policy)
	}
}

func TestMistakesInFeedsAndDollarLimits(t *testing.T) {
	for want, text := range map[string]string{
		"only a limit with asset: usd": onBase("", `{asset: USDC, per_week: 5}`),
		"already has a usd limit":      onBase("", `{asset: usd, per_day: 5}, {asset: usd, per_week: 5}`),
		"it needs per_request":         onBase("", `{asset: usd}`),
		"plain digits":                 onBase("", `{asset: usd, per_day: "$5"}`),
		"also a symbol":                onBase(`tokens: {USD: "ADDRESS"}`, `{asset: usd, per_day: 5}`),
		"not a listed symbol":          onBase(`feeds: {AERO: {address: "ADDRESS"}}`, ""),
		"feeds.AERO.address":           onBase(`tokens: {AERO: "ADDRESS"}, feeds: {AERO: {max_age: 1h}}`, ""),
		"the same asset":               onBase(`feeds: {ETH: {max_age: 1h}, WETH: {max_age: 2h}}`, ""),
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
