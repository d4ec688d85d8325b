package protocol

import (
	"cmp"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// coinStandIn is how many protocols name the coin.
var coinStandIn = common.HexToAddress("0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE")

// TradedToken describes a token that a trade names, which may be the stand-in for the coin.
func (c *Call) TradedToken(token abi.Value) verdict.Token {
	if token.Address() == coinStandIn {
		return c.Network.NativeToken()
	}
	return c.Token(token.Address())
}

// Order is a signed offer that someone else fills later.
type Order struct {
	Maker common.Address
	Gives []job.Outlay
	Gets  []job.Receipt
	// Spender is whose allowance takes what is given, or zero if that is not known.
	Spender common.Address
}

// PlaceLimitOrder adds an order of one token for another. It pays the member "receiver" or, if that is zero, its owner.
func (s *Signed) PlaceLimitOrder(gives job.Outlay, gets job.Receipt, spender common.Address) {
	gets.To = cmp.Or(s.Arg("receiver").Address(), s.Owner)
	s.Credit(s.Owner, gets.To)
	s.Place(Order{Maker: s.Owner, Gives: []job.Outlay{gives}, Gets: []job.Receipt{gets}, Spender: spender})
}

// Place adds an order. It passes over one that offers nothing, such as those with which Seaport pads a tree.
func (s *Signed) Place(order Order) {
	if len(order.Gives) == 0 || !s.enter() {
		return
	}
	defer s.leave()
	s.ActFor(order.Maker)
	s.requireKinds(order.Gives)
	s.Meaning.Exchanges = append(s.Meaning.Exchanges, job.Exchange{
		Payer: order.Maker, Via: s.To, Sort: job.Order, Gives: order.Gives, Gets: order.Gets, Spender: order.Spender,
	})
	s.Meaning.Payment = new(job.Payment)
	s.describeOrder(order)
}

// requireKinds holds what an order offers to the kind of token that its contract is. ERC-20 and ERC-721
// share transferFrom, so a market would otherwise take an id as an amount, or an amount as an id.
func (s *Signed) requireKinds(gives []job.Outlay) {
	for _, outlay := range gives {
		if outlay.Asset == verdict.Native {
			continue
		}
		standard := s.Identify(outlay.Asset.Address()).Standard
		isCollection := standard == verdict.ERC721 || standard == verdict.ERC1155
		if isCollection != (outlay.TokenID != nil) {
			s.Unbounded("an order that offers a token as another kind than it is")
		}
	}
}

func (s *Signed) describeOrder(order Order) {
	var given, got, paidToOthers []string
	for _, outlay := range order.Gives {
		given = append(given, outlay.Quantity(*outlay.Most))
	}
	for _, receipt := range order.Gets {
		if receipt.To == order.Maker {
			got = append(got, "at least "+receipt.Quantity(receipt.Least))
		} else {
			paidToOthers = append(paidToOthers, ", with "+receipt.Quantity(receipt.Least)+" going to "+s.Name(receipt.To))
		}
	}
	s.Shown.Intent = "Sign an order"
	s.Say("Offer %s for %s%s", strings.Join(given, " and "), cmp.Or(strings.Join(got, " and "), "nothing"), strings.Join(paidToOthers, ""))
	s.orders = append(s.orders, Node{Sentence: s.Sentence})
	if len(s.orders) > 1 {
		s.Say("Place %d orders: %s", len(s.orders), joinSentences(s.orders))
	}
}
