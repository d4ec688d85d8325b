// Package oneinch reads the swaps and the limit orders of 1inch.
package oneinch

import (
	"math/big"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const orderType = "Order(uint256 salt,address maker,address receiver,address makerAsset,address takerAsset," +
	"uint256 makingAmount,uint256 takingAmount,uint256 makerTraits)"

// These are places among the bits of an order's makerTraits.
const (
	expiryStart    = 80
	expiryBits     = 40
	usesPermit2Bit = 248
)

// Protocol is 1inch.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{router},
	Messages: []protocol.Message{
		{Fits: protocol.HasShape("Order", "makerAsset"), IsKnown: protocol.HasType(orderType), Read: readOrder, FindEnd: findExpiry},
	},
}

func readOrder(s *protocol.Signed) {
	gives := job.Outlay{Token: s.TradedToken(s.Arg("makerAsset")), Most: new(s.Amount("makingAmount"))}
	gets := job.Receipt{Token: s.TradedToken(s.Arg("takerAsset")), Least: s.Amount("takingAmount")}
	spender := s.To
	if s.Arg("makerTraits").Big().Bit(usesPermit2Bit) == 1 {
		spender = chain.Permit2
	}
	s.PlaceLimitOrder(gives, gets, spender)
}

// findExpiry adds no check, since the contract cannot be asked about every kind of order.
func findExpiry(s *protocol.Signed, validity *job.Validity) {
	expiry := new(big.Int).Rsh(s.Arg("makerTraits").Big(), expiryStart)
	expiry.And(expiry, big.NewInt(1<<expiryBits-1))
	if expiry.Sign() != 0 {
		validity.Deadline = new(verdict.NewAmount(expiry))
	}
}
