// Package x402 reads the payments of x402 that go through Permit2. Those by EIP-3009 are a token's own messages.
//
// Permit2 lets a transfer's spender send the tokens anywhere. Only x402's proxies are known to pay
// the address in the witness, so only a transfer for one of them is read as a payment to that address.
package x402

import (
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/permit2"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// The roles of x402's contracts.
const (
	exactProxy chain.Role = "x402-exact"
	uptoProxy  chain.Role = "x402-upto"
	collector  chain.Role = "x402-collector"
)

// Protocol is x402.
var Protocol = protocol.Protocol{
	Contracts: []protocol.Contract{
		{
			Role: exactProxy, Name: "x402 exact proxy",
			Addresses: protocol.Addresses{protocol.EveryChain: {"0x402085c248EeA27D92E8b30b2C58ed07f9E20001"}},
		},
		{
			Role: uptoProxy, Name: "x402 upto proxy",
			Addresses: protocol.Addresses{protocol.EveryChain: {"0x4020A4f3b7b90ccA423B9fabCc0CE57C6C240002"}},
		},
		{
			Role: collector, Name: "x402 collector", Can: chain.HidePayees,
			Addresses: protocol.Addresses{protocol.EveryChain: {
				// Each pair takes deposits by EIP-3009 and by Permit2: for batch-settlement, and for auth-capture 1.0 and 1.1.
				"0x4020806089470a89826cB9fB1f4059150b550004", "0x4020425FAf3B746C082C2f942b4E5159887B0005",
				"0x0E3dF9510de65469C4518D7843919c0b8C7A7757", "0x992476B9Ee81d52a5BdA0622C333938D0Af0aB26",
				"0x8612dfdc421f80336cd14E8EF9cb1E765dB5ab88", "0xD69831Aed5bfe262067ec4c751f4F830EcdD446e",
			}},
		},
	},
	Messages: []protocol.Message{
		scheme{name: verdict.Exact, proxy: exactProxy, witness: "Witness(address to,uint256 validAfter)"}.message(),
		scheme{name: verdict.Upto, proxy: uptoProxy, witness: "Witness(address to,address facilitator,uint256 validAfter)"}.message(),
	},
}

// transferType is the encoded type of a payment, up to its witness.
const transferType = "PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline," +
	"Witness witness)TokenPermissions(address token,uint256 amount)"

// scheme is one way to pay through Permit2.
type scheme struct {
	name    verdict.Scheme
	proxy   chain.Role
	witness string // its encoded type
}

func (sc scheme) message() protocol.Message {
	return protocol.Message{
		Fits:    sc.isPayment,
		IsKnown: protocol.HasType(transferType + sc.witness),
		Read:    sc.readPayment,
		FindEnd: permit2.FindTransferEnd,
	}
}

// isPayment reports whether a message can only pay its witness. Any other is left to Permit2, as a right of its spender's.
func (sc scheme) isPayment(s *protocol.Signed) bool {
	spender := s.Arg("spender").Address()
	if s.To != chain.Permit2 || s.Typed.EncodedType != transferType+sc.witness || s.Network.Canonical(spender).Role != sc.proxy {
		return false
	}
	// With no chain to ask nothing is authorised, so the addresses are taken for what they are listed as.
	if s.State == nil {
		return true
	}
	token := s.Arg("permitted").Field("token").Address()
	s.Fetch(chain.IdentityReads(spender).And(chain.IdentityReads(token)))
	// For an NFT, Permit2's amount would be the id of an item, which no budget in tokens bounds.
	return s.Identify(spender).Kind == verdict.Contract && s.Identify(token).Standard == verdict.ERC20
}

// readPayment takes the whole amount to be paid, since the facilitator of the scheme upto chooses how much of it is.
func (sc scheme) readPayment(s *protocol.Signed) {
	token := s.Token(s.Arg("permitted").Field("token").Address())
	amount := protocol.AmountOf(s.Arg("permitted").Field("amount"))
	payee := s.Arg("witness").Field("to").Address()
	s.Transfer(token, s.Owner, payee, amount)
	s.Meaning.Payment = &job.Payment{
		Method: verdict.ByPermit2, Scheme: sc.name, Facilitator: s.Arg("witness").Field("facilitator").Address(),
	}
	// A message that Permit2 would not take stays in the words of an unknown one.
	if !s.Reading.Stated {
		return
	}
	price := token.Quantity(amount)
	if sc.name == verdict.Upto {
		price = "up to " + price
	}
	s.Shown.Intent = "Authorise a payment"
	s.Say("Pay %s to %s, by x402 through Permit2", price, s.Name(payee))
}
