// Package cow reads the orders of CoW Protocol, and the calls that sign or cancel one on chain.
package cow

import (
	"cmp"
	"embed"
	"encoding/binary"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const orderType = "Order(address sellToken,address buyToken,address receiver,uint256 sellAmount,uint256 buyAmount,uint32 validTo," +
	"bytes32 appData,uint256 feeAmount,string kind,bool partiallyFillable,string sellTokenBalance,string buyTokenBalance)"

const domainType = "EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"

// The settlement has the same address on every chain, and so has the relayer that holds its allowances.
var (
	settlement = common.HexToAddress("0x9008D19f58AAbD9eD0D60971565AA8510560ab41")
	relayer    = common.HexToAddress("0xC92E8bdf79f0507f65a392b0ab4667716BFE0110")
)

//go:embed *.json
var files embed.FS

var signatures = protocol.MustLoad(files, "cow-signatures")

// Protocol is CoW Protocol.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{
		{
			// It takes no payments: its solvers can have whatever is sent to it.
			Role: "cow-settlement", Name: "CoW Protocol", Can: chain.BehaveAsWritten &^ chain.TakePayments,
			Addresses:  deployedAt(settlement),
			Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "cow-settlement"), Read: readSettlement}},
			FormatOf:   func(data *abi.TypedData) *metadata.Format { return signatures.Message(data.EncodedType) },
		},
		{
			// It moves tokens only for the settlement, and that only for an order which their owner has signed.
			Role: "cow-relayer", Name: "CoW Protocol relayer", Can: chain.HoldAllowances | chain.RunPredictably,
			Addresses: deployedAt(relayer),
		},
	},
	Messages: []protocol.Message{
		{Fits: protocol.HasShape("Order", "sellToken"), IsKnown: protocol.HasType(orderType), Read: readOrder, FindEnd: findOrderEnd},
		{Fits: isCancellation, IsKnown: isCancellation, Read: readCancellation},
	},
	Hints: []protocol.Hint{
		{Functions: []string{"setPreSignature(bytes uid,bool given)"}, Read: protocol.SignsOrder},
	},
}

var isCancellation = protocol.HasType("OrderCancellation(bytes orderUid)", "OrderCancellations(bytes[] orderUids)")

func deployedAt(address common.Address) protocol.Addresses {
	deployments := protocol.Addresses{}
	for _, chainID := range []uint64{protocol.Ethereum, protocol.Base, protocol.Optimism, protocol.Arbitrum, protocol.Sepolia} {
		deployments[chainID] = []string{address.Hex()}
	}
	return deployments
}

// readSettlement reads calls that move nothing. The hint on setPreSignature holds that call to its order's verdict.
func readSettlement(c *protocol.Call, function string) {
	uid := c.Arg("uid").Bytes()
	switch {
	case function == "invalidateOrder":
		c.Say("Cancel the CoW order %s", shortName(uid))
	case c.Arg("given").Bool():
		c.Say("Sign the CoW order %s on chain", shortName(uid))
	default:
		c.Shown.Intent = "Take back an order's signature"
		c.Say("Take back the signature of the CoW order %s", shortName(uid))
	}
}

// shortName gives the start of an order's id.
func shortName(uid []byte) string { return hexutil.Encode(uid[:min(len(uid), 4)]) + "…" }

// readCancellation reads a request to CoW's server. It frees nothing, since the order can still be filled on chain.
func readCancellation(s *protocol.Signed) {
	if !s.Reading.Stated {
		return
	}
	uids := protocol.ListOf(protocol.FirstOf(s.Args, "orderUid", "orderUids"))
	s.Say("Ask CoW to cancel %d orders", len(uids))
	if len(uids) == 1 {
		s.Say("Ask CoW to cancel the order %s", shortName(uids[0].Bytes()))
	}
}

func readOrder(s *protocol.Signed) {
	if s.Reading.Stated {
		s.Show("Recipient", s.Name(cmp.Or(s.Arg("receiver").Address(), s.Owner)))
	}
	// Words do not make an order's price fair, so they must not be what lets it pass.
	s.Reading.Stated = false
	sold := s.Amount("sellAmount").Plus(s.Amount("feeAmount"))
	gives := job.Outlay{Token: s.TradedToken(s.Arg("sellToken")), Most: &sold}
	gets := job.Receipt{Token: s.TradedToken(s.Arg("buyToken")), Least: s.Amount("buyAmount")}
	s.PlaceLimitOrder(gives, gets, spenderOf(s))
	// Such an order looks unfilled after each fill, and each fill takes the whole fee.
	if wholeOf(s).Sign() == 0 {
		s.Unbounded("an order for an amount of zero, which can be filled any number of times")
	}
}

// wholeOf returns the amount by which the settlement measures how much of an order is filled.
func wholeOf(s *protocol.Signed) verdict.Amount {
	if s.Arg("kind").Text() == "buy" {
		return s.Amount("buyAmount")
	}
	return s.Amount("sellAmount")
}

// spenderOf returns whose allowance fills an order, or the zero address if it is paid from a balance at Balancer's vault.
func spenderOf(s *protocol.Signed) common.Address {
	switch {
	case s.Arg("sellTokenBalance").Text() != "erc20":
		return common.Address{}
	case s.To == settlement:
		return relayer
	default:
		return s.Ask(s.To, "vaultRelayer()").Address()
	}
}

// findOrderEnd asks how much of an order is filled. A cancellation sets that to the maximum, and a solver may clear it after the deadline.
func findOrderEnd(s *protocol.Signed, validity *job.Validity) {
	// ethers signs the settlement's type of domain whatever is declared, and so an order with another id than this hash gives.
	if s.Typed.Domain.Type().EncodeType() != domainType {
		return
	}
	hash := s.Typed.Hash()
	uid := binary.BigEndian.AppendUint32(slices.Concat(hash[:], s.Owner[:]), uint32(s.Arg("validTo").Big().Uint64()))
	question := chain.Calldata("filledAmount(bytes)", chain.BytesOf(uid))
	validity.Checks = []chain.UseCheck{{To: s.To, Data: question, End: new(wholeOf(s).Max(protocol.One)), Resets: true}}
}
