// Package lifi reads LI.FI's diamond, which swaps through other aggregators and deposits at many bridges.
package lifi

import (
	"embed"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/across"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const role chain.Role = "lifi-diamond"

const diamond = "0x1231DEB6f5749EF6cE6943a275A1D3E7486F4EaE"

//go:embed *.json
var files embed.FS

var descriptor = protocol.MustLoad(files, "lifi-diamond")

// Protocol is LI.FI.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{{
		Role: role, Name: "LI.FI", Can: protocol.Aggregator | chain.PayMinimums | chain.BeUpgraded, IsDiamond: true,
		Addresses: protocol.Addresses{
			protocol.Ethereum: {diamond},
			protocol.Optimism: {diamond},
			protocol.Base:     {diamond},
			protocol.Arbitrum: {diamond},
			protocol.Monad:    {"0x026F252016A7C47CDEf1F05a3Fc9E20C92a49C37"},
		},
		Interfaces: []protocol.Interface{{Descriptor: descriptor, Read: readCall}},
	}},
	Inspect: inspectOtherBridge,
}

// anyBridge has the argument with which the functions for all bridges begin.
var anyBridge = abi.MustFunction("bridge((bytes32 transactionId,string bridge,string integrator,address referrer,address sendingAssetId," +
	"address receiver,uint256 minAmount,uint256 destinationChainId,bool hasSourceSwaps,bool hasDestinationCall) transfer)")

func readCall(c *protocol.Call, function string) {
	if function == "startBridgeTokensViaAcrossV4" {
		readAcrossDeposit(c)
	} else {
		readSwap(c, function)
	}
}

// readSwap states the minimum, which the diamond checks on its own balance before it pays that to the receiver.
func readSwap(c *protocol.Call, function string) {
	steps := protocol.ListOf(c.Arg("steps"))
	if len(steps) == 0 {
		c.Abandon("it has no steps")
		return
	}
	var gives protocol.Outlays
	for _, step := range steps {
		// A single swap takes its token whatever the flag says.
		isTaken := step.Field("requiresDeposit").Bool() || strings.Contains(function, "Single")
		token := c.TradedToken(step.Field("sendingAssetId"))
		if isTaken && token.Asset != verdict.Native && !strings.Contains(function, "NativeTo") {
			gives.Add(token, protocol.AmountOf(step.Field("fromAmount")))
		}
	}
	gives.Add(c.Network.NativeToken(), c.Value)

	bought := c.Network.NativeToken()
	if !strings.HasSuffix(function, "ToNative") {
		bought = c.TradedToken(steps[len(steps)-1].Field("receivingAssetId"))
	}
	c.SwapAtLeast(gives, job.Receipt{Token: bought, Least: c.Amount("minAmountOut"), To: c.Arg("receiver").Address()})
}

// readAcrossDeposit goes by the terms that Across is given, which need not agree with those that LI.FI logs.
func readAcrossDeposit(c *protocol.Call) {
	logged := c.Arg("transfer")
	deposit := c.Arg("deposit")
	taken := c.Token(logged.Field("sendingAssetId").Address())
	amount := protocol.AmountOf(logged.Field("minAmount"))
	input := protocol.AssetOf(deposit.Field("inputToken"))
	// The coin is deposited as the wrapped coin, whichever input the call names.
	if taken.Asset == verdict.Native {
		input = c.Network.WrappedCoin()
	}
	transfer := across.TransferOf(c, deposit, input.Address(), c.Pays(taken, amount), protocol.AmountOf(logged.Field("destinationChainId")))
	// If another token is deposited, nobody need fill the deposit, and what was taken stays in the diamond.
	if taken.Asset != verdict.Native && taken.Asset != input {
		transfer.Output = nil
	}
	c.Bridge(transfer)
}

// inspectOtherBridge finds the receiver of a deposit that is not described. Each bridge has further terms of its own,
// which decide what arrives and can name another receiver, so this only adds findings.
func inspectOtherBridge(c *protocol.Call) {
	const selectorSize = 4
	if c.Network.Canonical(c.To).Role != role || len(c.Data) < selectorSize || descriptor.Function([4]byte(c.Data)) != nil {
		return
	}
	// The arguments that follow make this an encoding that is not the usual one, which is no reason to pass over it.
	args, _ := anyBridge.Inputs.Decode(c.Data[selectorSize:])
	logged := args.Field("transfer")
	if !logged.Valid() {
		return
	}
	c.StateBridge(protocol.BridgeTransfer{
		// Swaps may come first, so only the coin is known of what is given.
		Gives:   protocol.Outlays{{Token: c.Network.NativeToken(), Most: new(c.Value)}},
		ChainID: protocol.Destination(protocol.AmountOf(logged.Field("destinationChainId")), logged.Field("receiver")),
		To:      logged.Field("receiver").Address(),
	})
}
