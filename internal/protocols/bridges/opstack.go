package bridges

import (
	"strings"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// opChain is a chain of the OP Stack, with its contracts on Ethereum.
type opChain struct {
	id             uint64
	name           string
	bridge, portal string
	tokens         counterparts
}

var (
	// Optimism's DAI has a bridge of its own.
	optimism = opChain{
		id:     protocol.Optimism,
		name:   "Optimism",
		bridge: "0x99C9fc46f92E8a1c0deC1b1747d010903E884bE1",
		portal: "0xbEb5Fc579115071764c7423A4f12eDde41f106Ed",
		tokens: counterparts{"USDC": "USDC.e", "USDT": "USDT", "WBTC": "WBTC"},
	}
	base = opChain{
		id:     protocol.Base,
		name:   "Base",
		bridge: "0x3154Cf16ccdb4C6d922629664174b904d80F2C35",
		portal: "0x49048044D57e1C92A77f79988d21Fa8fAF74E97e",
		tokens: counterparts{"USDC": "USDbC", "DAI": "DAI"},
	}

	standardBridge = protocol.MustLoad(files, "op-standard-bridge")
	portal         = protocol.MustLoad(files, "op-portal")
)

func (o opChain) contracts() []protocol.Contract {
	role := chain.Role(strings.ToLower(o.name))
	return []protocol.Contract{{
		Role: role + "-bridge", Name: o.name + " Bridge", Can: protocol.Bridge, Addresses: onEthereum(o.bridge),
		Interfaces: []protocol.Interface{{Descriptor: standardBridge, Read: o.readBridge}},
	}, {
		Role: role + "-portal", Name: o.name + " Portal", Can: coinBridge, Addresses: onEthereum(o.portal),
		Interfaces: []protocol.Interface{{Descriptor: portal, Read: o.readPortal}},
	}}
}

func (o opChain) readBridge(c *protocol.Call, function string) {
	to := c.From
	if c.Arg("to").Valid() {
		to = c.Arg("to").Address()
	}
	if strings.Contains(function, "ETH") {
		c.Bridge(coinTransfer(c, o.id, to))
		return
	}
	token := c.Arg("localToken").Address()
	transfer := protocol.BridgeTransfer{Gives: c.Pays(c.Token(token), c.Amount("amount")), ChainID: o.id, To: to, Least: c.Amount("amount")}
	// The bridge takes the deposit whichever token is named for the other chain, and pays nothing if that is the wrong one.
	counterpart := o.tokens.on(c, o.id, token)
	if counterpart != nil && *counterpart == protocol.AssetOf(c.Arg("remoteToken")) {
		transfer.Output = counterpart
	}
	c.Show("Token there", c.Arg("remoteToken").String())
	c.Bridge(transfer)
}

// readPortal reads a transaction that the rollup runs in the caller's name. It is a deposit only if it just passes on the coin.
func (o opChain) readPortal(c *protocol.Call, _ string) {
	const selectorSize = 4
	to := c.Arg("to").Address()
	// Apps tag a deposit with a byte or so, which is too short to call a function.
	isCall := c.Arg("isCreation").Bool() || len(c.Arg("data").Bytes()) >= selectorSize
	if isCall || c.Amount("amount").Cmp(c.Value) != 0 {
		c.Say("Send a transaction to %s on %s in the caller's name, with %s", c.Name(to), job.ChainName(o.id), c.Coins(c.Amount("amount")))
		c.MarkUnread("what the transaction does on the other chain")
		c.Unbounded("a transaction that runs on " + job.ChainName(o.id) + " in the wallet's name")
		return
	}
	transfer := coinTransfer(c, o.id, to)
	transfer.MayFail = mayStayAtAlias(c)
	c.Bridge(transfer)
}

// mayStayAtAlias reports whether a contract's deposit may fail on the rollup, which leaves the coin at an alias of its address.
// A key's stays at its own address. The standard bridge needs no such test, since anyone can retry a message that fails.
func mayStayAtAlias(c *protocol.Call) bool {
	// This is the gas that the portal itself gives to coin that is sent with no call.
	const ampleGas = 100_000
	// A Safe refuses coin that comes with any data.
	isSureToArrive := c.Amount("gasLimit").Cmp(verdict.AmountOf(ampleGas)) >= 0 && len(c.Arg("data").Bytes()) == 0
	isKey := !c.Job.Form().IsCheckedByContract && c.Identify(c.From).Kind == verdict.EOA
	return !isSureToArrive && !isKey
}
