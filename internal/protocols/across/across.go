// Package across reads deposits at Across. A relayer pays the signed output on the other chain, or else the deposit is refunded.
package across

import (
	"embed"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

//go:embed *.json
var files embed.FS

// Protocol is Across.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{{
		Role: "across-spoke-pool", Name: "Across", Can: protocol.Bridge,
		Addresses: protocol.Addresses{
			protocol.Ethereum: {"0x5c7BCd6E7De5423a257D81B442095A1a6ced35C5"},
			protocol.Optimism: {"0x6f26Bf09B1C792e3228e5467807a900A503c0281"},
			protocol.Base:     {"0x09aea4b2242abC8bb4BB78D537A67a245A7bEC64"},
			protocol.Arbitrum: {"0xe35e9842fceaCA96570B734083f4a58e8F7C5f2A"},
			protocol.Monad:    {"0xd2ecb3afe598b746F8123CaE365a598DA831A449"},
		},
		Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "across-spoke-pool"), Read: readDeposit}},
	}},
	Hints: []protocol.Hint{{
		Functions: []string{
			"depositV3(address,address credited,address,address,uint256,uint256,uint256,address,uint32,uint32,uint32,bytes)",
		},
		Read: protocol.Credits,
	}},
}

func readDeposit(c *protocol.Call, _ string) {
	input := c.Token(c.Arg("inputToken").Address())
	// The pool wraps coin that is sent for a deposit of the wrapped coin.
	if c.Value.Sign() > 0 && c.Network.IsWrapped(input.Asset) {
		input = c.Network.NativeToken()
	}
	gives := c.Pays(input, c.Amount("inputAmount"))
	c.Bridge(TransferOf(c, c.Args, c.Arg("inputToken").Address(), gives, c.Amount("destinationChainId")))
}

// TransferOf reads a deposit's members "depositor", "recipient", "outputToken", "outputAmount" and "message".
// input is the token that the pool is given.
func TransferOf(
	c *protocol.Call, deposit abi.Value, input common.Address, gives protocol.Outlays, chainID verdict.Amount,
) protocol.BridgeTransfer {
	transfer := protocol.BridgeTransfer{
		Gives:   gives,
		ChainID: protocol.Destination(chainID, deposit.Field("recipient")),
		To:      deposit.Field("recipient").Address(),
		Least:   protocol.AmountOf(deposit.Field("outputAmount")),
		// The depositor gets the refund on this chain, and can also change the recipient of a deposit that is not yet filled.
		Refunds: []job.Receipt{{Token: c.Token(input), To: deposit.Field("depositor").Address()}},
	}
	// A message tells the recipient's code what to do with the output, so the output may not stay there.
	if len(deposit.Field("message").Bytes()) > 0 {
		return transfer
	}
	output := deposit.Field("outputToken")
	if !output.Bool() {
		// Zero stands for the input's counterpart on the other chain.
		transfer.Output = protocol.ListedOn(transfer.ChainID, c.Network.Canonical(input).Symbol)
	} else if protocol.IsAddress(output) {
		transfer.Output = new(protocol.AssetOf(output))
	}
	return transfer
}
