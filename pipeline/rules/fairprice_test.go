package rules

import (
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	addTable(badPrices, []row{
		{name: "an order that gets 95%", job: "order", change: sellUSDCFor("4000", "3800")},
		{name: "one that gets less", job: "order", change: sellUSDCFor("4000", "3799"), want: review(swapBadPrice)},
		{name: "one that gets half", job: "order", change: sellUSDCFor("4000", "2000"), want: review(swapBadPrice)},
		{
			name: "4,000 USDC for $25 at a trusted contract", job: "order",
			change: inTurn(sellUSDCFor("4000", "25"), trust(theTarget)), want: reject(swapBadPrice),
		},
		{name: "a small one that loses $5", job: "order", change: sellUSDCFor("20", "15")},
		{name: "a small one that loses more", job: "order", change: sellUSDCFor("20", "14.99"), want: review(swapBadPrice)},
		{name: "a stale price says nothing", job: "order", change: inTurn(sellUSDCFor("4000", "25"), stale)},

		// The swap gives 0.01 ETH for at least 25.50 USDC.
		{name: "a swap at the feeds' price", job: "swap", change: inTurn(priceAt(usdc, "1"), priceAt(verdict.Native, "2570"))},
		{
			name: "one through a pool that is far off it", job: "swap",
			change: inTurn(priceAt(usdc, "1"), priceAt(verdict.Native, "3500")), want: review(swapBadPrice),
		},

		{name: "a bridge that pays nearly all", job: "order", change: bridgeUSDCFor("4000", "3990")},
		{name: "one that pays little", job: "order", change: bridgeUSDCFor("4000", "25"), want: reject(swapBadPrice)},
	})
}

// sellUSDCFor has the job's order give USDC for one WETH, whose price is given.
func sellUSDCFor(sold, etherPrice verdict.DecimalAmount) change {
	return func(in *Input) {
		order := in.Meaning.Exchanges[0]
		*order.Gives[0].Most = amountOf(sold, order.Gives[0].Token)
		order.Gets[0].Least = amountOf("1", order.Gets[0].Token)
		inTurn(priceAt(usdc, "1"), priceAt(verdict.Native, etherPrice))(in)
	}
}

// bridgeUSDCFor makes the job's order a deposit at a bridge, which pays USDC on Base.
func bridgeUSDCFor(sent, paid verdict.DecimalAmount) change {
	return func(in *Input) {
		bridge := &in.Meaning.Exchanges[0]
		bridge.Sort = job.Bridge
		token := bridge.Gives[0].Token
		*bridge.Gives[0].Most = amountOf(sent, token)
		token.Asset = verdict.Asset{0xba}
		bridge.Gets = []job.Receipt{{Token: token, Least: amountOf(paid, token), To: bridge.Payer, ChainID: baseID}}
		priceAt(usdc, "1")(in)
		in.Prices = append(in.Prices, verdict.Price{Asset: token.Asset, ChainID: baseID, Decimals: 6, USD: "1"})
	}
}
