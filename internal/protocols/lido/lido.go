// Package lido reads staking with Lido: stETH, its wrapped form, and the queue of withdrawals.
package lido

import (
	"embed"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/protocols/tokens"
	"github.com/clearwatch/clearwatch/verdict"
)

//go:embed *.json
var files embed.FS

const keeper = chain.BehaveAsWritten | chain.KeepPositions

// Protocol is Lido. On other chains wstETH is a bridged token like any other.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{
		{
			Role: "lido-steth", Name: "stETH", Can: keeper | chain.BeUpgraded,
			Addresses:  protocol.Addresses{protocol.Ethereum: {"0xae7ab96520DE3A18E5e111B5EaAb095312D7fE84"}},
			Interfaces: tokenWith(protocol.Interface{Descriptor: protocol.MustLoad(files, "lido-steth"), Read: readStake}),
			FormatOf:   tokens.FormatOf,
		},
		{
			Role: "lido-wsteth", Name: "wstETH", Can: keeper | chain.HoldAllowances,
			Addresses:  protocol.Addresses{protocol.Ethereum: {"0x7f39C581F595B53c5cb19bD0b3f8dA6c935E2Ca0"}},
			Interfaces: tokenWith(protocol.Interface{Descriptor: protocol.MustLoad(files, "lido-wsteth"), Read: readWrap}),
			FormatOf:   tokens.FormatOf,
		},
		{
			Role: "lido-withdrawals", Name: "Lido withdrawal queue", Can: keeper | chain.HoldAllowances | chain.BeUpgraded,
			Addresses:  protocol.Addresses{protocol.Ethereum: {"0x889edC2eDab5f40e902b864aD4d7AdE8E412F9B1"}},
			Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "lido-withdrawals"), Read: readQueue}},
		},
	},
	Hints: []protocol.Hint{
		{Functions: []string{"requestWithdrawals(uint256[],address credited)"}, Read: protocol.Credits},
	},
}

// tokenWith returns a contract's own functions, and then those of ERC-20.
func tokenWith(own protocol.Interface) []protocol.Interface {
	token := verdict.Account{Kind: verdict.Contract, Standard: verdict.ERC20}
	return append([]protocol.Interface{own}, tokens.InterfacesOf(token)...)
}

// readStake leaves the call unstated, since stETH counts in shares and so gives no exact amount.
func readStake(c *protocol.Call, _ string) {
	c.IsValueRead = true
	c.Reading.Stated = false
	if !escapesDollarLimit(c, verdict.Native.Address(), c.To) {
		c.KeepFor(verdict.Native.Address(), c.Value, c.From)
	}
}

// convert says that a call turns one token into another for an owner.
func convert(c *protocol.Call, given, got common.Address, amount verdict.Amount, owner common.Address) {
	c.PayIn(given, amount, owner)
	if !escapesDollarLimit(c, given, got) {
		c.KeepFor(given, amount, owner)
	}
}

// escapesDollarLimit reports whether a call turns what the caller's usd limit counts into a token that has only a default budget.
// Lido's tokens are no receipts that count as their asset, so what is given is then as lost as the price of any token with no feed.
func escapesDollarLimit(c *protocol.Call, given, got common.Address) bool {
	_, hasDollarLimit := c.Policy.DollarLimitOn(c.From)
	_, isGivenPriced := c.Network.PriceFeedOf(verdict.Asset(given))
	_, isGotPriced := c.Network.PriceFeedOf(verdict.Asset(got))
	ownLimit, _ := c.Policy.LimitOn(c.Network, c.From, verdict.Asset(got))
	return hasDollarLimit && isGivenPriced && !isGotPriced && ownLimit.PerDay == ""
}

func readWrap(c *protocol.Call, function string) {
	staked, isListed := listedToken(c, "stETH")
	if !isListed {
		return
	}
	given := c.To
	got := staked
	sentence := "Unwrap %s into stETH"
	if function == "wrap" {
		given = staked
		got = c.To
		sentence = "Wrap %s into wstETH"
	}
	words := c.Token(given).Quantity(c.Amount("amount"))
	c.Show("Amount", words)
	c.Say(sentence, words)
	convert(c, given, got, c.Amount("amount"), c.From)
}

// listedToken finds one of Lido's tokens. On a chain that does not list it, the call cannot be read.
func listedToken(c *protocol.Call, symbol string) (common.Address, bool) {
	asset, isListed := c.Network.Listed(symbol)
	if !isListed {
		c.Abandon("the chain lists no " + symbol)
	}
	return asset.Address(), isListed
}
