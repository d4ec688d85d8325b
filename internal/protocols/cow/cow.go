// Package cow reads the orders of CoW Protocol. No price is known here, so none passes until the operator trusts its contract.
package cow

import (
	"encoding/binary"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

const orderType = "Order(address sellToken,address buyToken,address receiver,uint256 sellAmount,uint256 buyAmount,uint32 validTo," +
	"bytes32 appData,uint256 feeAmount,string kind,bool partiallyFillable,string sellTokenBalance,string buyTokenBalance)"

// The settlement has the same address on every chain, and so has the relayer that holds its allowances.
var (
	settlement = common.HexToAddress("0x9008D19f58AAbD9eD0D60971565AA8510560ab41")
	relayer    = common.HexToAddress("0xC92E8bdf79f0507f65a392b0ab4667716BFE0110")
)

// Protocol is CoW Protocol.
var Protocol = protocol.Protocol{
	Messages: []protocol.Message{
		{Fits: protocol.HasShape("Order", "sellToken"), IsKnown: protocol.HasType(orderType), Read: readOrder, FindEnd: findOrderEnd},
		protocol.Harmless("OrderCancellation(bytes orderUid)", "OrderCancellations(bytes[] orderUids)"),
	},
	Hints: []protocol.Hint{
		{Functions: []string{"setPreSignature(bytes uid,bool given)"}, Read: protocol.SignsOrder},
	},
}

func readOrder(s *protocol.Signed) {
	sold := s.Amount("sellAmount").Plus(s.Amount("feeAmount"))
	gives := job.Outlay{Token: s.TradedToken(s.Arg("sellToken")), Most: &sold}
	gets := job.Receipt{Token: s.TradedToken(s.Arg("buyToken")), Least: s.Amount("buyAmount")}
	s.PlaceLimitOrder(gives, gets, spenderOf(s))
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
	hash := s.Typed.Hash()
	uid := binary.BigEndian.AppendUint32(slices.Concat(hash[:], s.Owner[:]), uint32(s.Arg("validTo").Big().Uint64()))
	whole := s.Amount("sellAmount")
	if s.Arg("kind").Text() == "buy" {
		whole = s.Amount("buyAmount")
	}
	question := chain.Calldata("filledAmount(bytes)", chain.BytesOf(uid))
	validity.Checks = []chain.UseCheck{{To: s.To, Data: question, End: new(whole.Max(protocol.One)), Resets: true}}
}
