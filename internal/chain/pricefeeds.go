package chain

import (
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// PriceFeed is a Chainlink feed, and how it prices one asset.
type PriceFeed struct {
	Address common.Address
	// Description is what the feed must call itself. If it is empty, any price in dollars will do.
	Description string
	// MaxAge is how much older than the block an answer may be.
	MaxAge time.Duration
	// InCoin is set if the feed gives a price in the chain's coin, and not in dollars.
	InCoin bool
	// Rate names a function of the token that says how much of the feed's asset it stands for, with 18 decimals.
	Rate string
	// These are explained at [verdict.Price].
	Pegged, UpperBound bool
}

// These are the ages at which answers go stale: the feed's heartbeat, and some slack.
// Heartbeats change, so a feed that beats more often than hourly is allowed as much as an hourly one.
const (
	hourly = 90 * time.Minute
	// DailyFeedAge suits any feed, since none has a heartbeat of more than a day.
	DailyFeedAge = 25 * time.Hour
)

// PriceFeedOf returns the feed that prices an asset. The wrapped coin has the coin's.
func (n *Network) PriceFeedOf(asset verdict.Asset) (PriceFeed, bool) {
	feed, hasFeed := n.PriceFeeds[n.Unwrapped(asset)]
	return feed, hasFeed
}

// withPriceFeeds binds the built-in feeds to the addresses of the built-in tokens.
// A token that a config lists later under the same symbol gets none.
func withPriceFeeds(networks Networks) Networks {
	for _, network := range networks {
		network.SequencerFeed = common.HexToAddress(sequencerFeeds[network.Name])
		network.PriceFeeds = map[verdict.Asset]PriceFeed{}
		for symbol, feed := range builtInFeeds[network.Name] {
			if asset, isListed := network.Listed(symbol); isListed {
				network.PriceFeeds[asset] = feed
			}
		}
	}
	return networks
}

var sequencerFeeds = map[string]string{
	"base":     "0xBCF85224fc0756B9Fa45aA7892530B47e10b6433",
	"optimism": "0x371EAD81c9102C9BF4874A9075FFFf170F2Ee389",
	"arbitrum": "0xFdB631F5EE196F0ed6FAa767959853A9F217697D",
}

// builtInFeeds has the feeds of each chain, by the symbol of the listed token that they price.
var builtInFeeds = map[string]map[string]PriceFeed{
	"ethereum": {
		"ETH":    priceFeed("ETH / USD", hourly, "0x5f4eC3Df9cbd43714FE2740f5E3616155c5b8419"),
		"WBTC":   priceFeed("BTC / USD", hourly, "0xF4030086522a5bEEa4988F8cA5B36dbC97BeE88c").asUpperBound(),
		"cbBTC":  priceFeed("cbBTC / USD", DailyFeedAge, "0x2665701293fCbEB223D11A08D826563EDcCE423A"),
		"USDC":   stableFeed("USDC / USD", DailyFeedAge, "0x8fFfFfd4AfB6115b954Bd326cbe7B4BA576818f6"),
		"USDT":   stableFeed("USDT / USD", DailyFeedAge, "0x3E7d1eAB13ad0104d2750B8863b489D65364e32D"),
		"DAI":    stableFeed("DAI / USD", hourly, "0xAed0c38402a5d19df6E4c03F4E2DceD6e29c1ee9"),
		"stETH":  priceFeed("stETH / USD", hourly, "0xCfE54B5cD566aB89272946F602D76Ea879CAb4a8"),
		"wstETH": priceFeed("stETH / USD", hourly, "0xCfE54B5cD566aB89272946F602D76Ea879CAb4a8").atRate("stEthPerToken()"),
	},
	"base": {
		"ETH":    priceFeed("ETH / USD", hourly, "0x71041dddad3595F9CEd3DcCFBe3D1F4b0a16Bb70"),
		"cbBTC":  priceFeed("cbBTC / USD", hourly, "0x07DA0E54543a844a80ABE69c8A12F22B3aA59f9D"),
		"USDC":   stableFeed("USDC / USD", DailyFeedAge, "0x7e860098F58bBFC8648a4311b374B1D669a2bc6B"),
		"USDbC":  stableFeed("USDC / USD", DailyFeedAge, "0x7e860098F58bBFC8648a4311b374B1D669a2bc6B").asUpperBound(),
		"USDT":   stableFeed("USDT / USD", DailyFeedAge, "0xf19d560eB8d2ADf07BD6D13ed03e1D11215721F9"),
		"DAI":    stableFeed("DAI / USD", DailyFeedAge, "0x591e79239a7d679378eC8c847e5038150364C78F"),
		"wstETH": priceFeed("wstETH / ETH", DailyFeedAge, "0x43a5C292A453A3bF3606fa856197f09D7B74251a"),
	},
	"optimism": {
		"ETH":    priceFeed("ETH / USD", hourly, "0x13e3Ee699D1909E989722E753853AE30b17e08c5"),
		"WBTC":   priceFeed("BTC / USD", hourly, "0xD702DD976Fb76Fffc2D3963D037dfDae5b04E593").asUpperBound(),
		"USDC":   stableFeed("USDC / USD", DailyFeedAge, "0x16a9FA2FDa030272Ce99B29CF780dFA30361E0f3"),
		"USDC.e": stableFeed("USDC / USD", DailyFeedAge, "0x16a9FA2FDa030272Ce99B29CF780dFA30361E0f3").asUpperBound(),
		"USDT":   stableFeed("USDT / USD", DailyFeedAge, "0xECef79E109e997bCA29c1c0897ec9d7b03647F5E"),
		"DAI":    stableFeed("DAI / USD", DailyFeedAge, "0x8dBa75e83DA73cc766A7e5a0ee71F656BAb470d6"),
		"wstETH": priceFeed("wstETH / USD", DailyFeedAge, "0x698B585CbC4407e2D54aa898B2600B53C68958f7"),
	},
	"arbitrum": {
		"ETH":    priceFeed("ETH / USD", hourly, "0x639Fe6ab55C921f74e7fac1ee960C0B6293ba612"),
		"WBTC":   priceFeed("BTC / USD", hourly, "0x6ce185860a4963106506C203335A2910413708e9").asUpperBound(),
		"USDC":   stableFeed("USDC / USD", DailyFeedAge, "0x50834F3163758fcC1Df9973b6e91f0F0F0434aD3"),
		"USDC.e": stableFeed("USDC / USD", DailyFeedAge, "0x50834F3163758fcC1Df9973b6e91f0F0F0434aD3").asUpperBound(),
		"USDT":   stableFeed("USDT / USD", DailyFeedAge, "0x3f3f5dF88dC9F13eac63DF89EC16ef6e7E25DdE7"),
		"DAI":    stableFeed("DAI / USD", DailyFeedAge, "0xc5C8E77B397E531B8EC06BFb0048328B30E9eCfB"),
		"wstETH": priceFeed("wstETH / ETH", DailyFeedAge, "0xb523AE262D20A936BC152e6023996e46FDC2A95D"),
	},
	"monad": {
		"MON":    priceFeed("MON / USD", hourly, "0xBcD78f76005B7515837af6b50c7C52BCf73822fb"),
		"WETH":   priceFeed("ETH / USD", hourly, "0x1B1414782B859871781bA3E4B0979b9ca57A0A04"),
		"WBTC":   priceFeed("BTC / USD", hourly, "0xc1d4C3331635184fA4C3c22fb92211B2Ac9E0546").asUpperBound(),
		"cbBTC":  priceFeed("cbBTC / USD", hourly, "0x3dDc1bAE752aaEe31b577bF844c799C349A1d6BD"),
		"USDC":   stableFeed("USDC / USD", hourly, "0xf5F15f188AbCB0d165D1Edb7f37F7d6fA2fCebec"),
		"USDT":   stableFeed("USDT / USD", hourly, "0x1a1Be4c184923a6BFF8c27cfDf6ac8bDE4DE00FC"),
		"wstETH": priceFeed("wstETH / USD", hourly, "0xe6cd21b31948503dB54A07875999979722504B9A"),
	},
	"sepolia": {
		"ETH":  priceFeed("ETH / USD", DailyFeedAge, "0x694AA1769357215DE4FAC081bf1f309aDC325306"),
		"USDC": stableFeed("USDC / USD", DailyFeedAge, "0xA2F78ab2355fe2f984D808B5CeE7FD0A93D5270E"),
	},
}

func priceFeed(description string, maxAge time.Duration, address string) PriceFeed {
	return PriceFeed{
		Address: common.HexToAddress(address), Description: description, MaxAge: maxAge, InCoin: strings.HasSuffix(description, "/ ETH"),
	}
}

func stableFeed(description string, maxAge time.Duration, address string) PriceFeed {
	feed := priceFeed(description, maxAge, address)
	feed.Pegged = true
	return feed
}

func (f PriceFeed) asUpperBound() PriceFeed {
	f.UpperBound = true
	return f
}

func (f PriceFeed) atRate(function string) PriceFeed {
	f.Rate = function
	return f
}
