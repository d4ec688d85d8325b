package permit2

import (
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// witnessIndex is the place of the member that a transfer's spender chooses, under any name.
const witnessIndex = 4

var signatures = protocol.MustLoad(files, "permit2-signatures")

var messages = []protocol.Message{
	{Fits: protocol.HasShape("", "permitted", "spender"), IsKnown: isKnown, Read: readTransfer, FindEnd: FindTransferEnd},
	{Fits: protocol.HasShape("", "details", "spender"), IsKnown: isKnown, Read: readAllowances, FindEnd: findAllowancesEnd},
}

func isKnown(s *protocol.Signed) bool { return s.To == chain.Permit2 && formatOf(s.Typed) != nil }

// formatOf describes a transfer with a witness by the format of one without.
func formatOf(data *abi.TypedData) *metadata.Format {
	if format := signatures.Message(data.EncodedType); format != nil {
		return format
	}
	if data.Message.Len() != witnessIndex+1 {
		return nil
	}
	for _, format := range signatures.Formats {
		members, _, _ := strings.Cut(format.EncodedType, ")")
		witnessed := strings.Replace(members, "TransferFrom(", "WitnessTransferFrom(", 1)
		if witnessed != members && strings.HasPrefix(data.EncodedType, witnessed+",") {
			return format
		}
	}
	return nil
}

// readTransfer reads a signed transfer. Its witness may be an order, or name a payee whom nothing known holds the spender to.
func readTransfer(s *protocol.Signed) {
	s.Meaning.Payment = new(job.Payment)
	witness := s.Args.Index(witnessIndex)
	payee := protocol.FirstOf(witness, "to", "recipient", "receiver", "payTo")
	for _, permitted := range protocol.ListOf(s.Arg("permitted")) {
		token := s.Token(permitted.Field("token").Address())
		amount := protocol.AmountOf(permitted.Field("amount"))
		grant := s.Grant(verdict.Permit2Transfer, s.Owner, s.Arg("spender").Address(), token, amount)
		grant.Signed = true
		if payee.Kind() == abi.Address {
			grant.Payee = new(payee.Address())
		}
	}
	if payee.Kind() == abi.Address {
		s.Sentence += "; its witness names the payee " + s.Name(payee.Address())
	}
	if outputs := protocol.FirstOf(witness, "outputs", "baseOutputs"); outputs.Valid() {
		readWitnessOrder(s, outputs)
	}
}

// readWitnessOrder reads a UniswapX order, which gives what the transfer permits.
func readWitnessOrder(s *protocol.Signed, outputs abi.Value) {
	order := protocol.Order{Maker: s.Owner, Spender: chain.Permit2}
	for _, permitted := range protocol.ListOf(s.Arg("permitted")) {
		most := protocol.AmountOf(permitted.Field("amount"))
		order.Gives = append(order.Gives, job.Outlay{Token: s.TradedToken(permitted.Field("token")), Most: &most})
	}
	for _, output := range outputs.Items() {
		order.Gets = append(order.Gets, job.Receipt{
			Token: s.TradedToken(output.Field("token")),
			Least: protocol.AmountOf(protocol.FirstOf(output, "minAmount", "endAmount", "amount")),
			To:    output.Field("recipient").Address(),
		})
	}
	s.Place(order)
}

// FindTransferEnd adds the nonce of a signed transfer, which Permit2 keeps.
func FindTransferEnd(s *protocol.Signed, validity *job.Validity) {
	validity.Nonce = new(chain.NewNonce(chain.Permit2Nonce, s.Owner, s.To, s.Amount("nonce")))
	validity.Checks = validity.Nonce.Checks()
}

func readAllowances(s *protocol.Signed) { ReadAllowances(s.Call, s.Owner, s.Args) }

// findAllowancesEnd asks about the first token alone, since a batch is submitted whole or not at all.
func findAllowancesEnd(s *protocol.Signed, validity *job.Validity) {
	details := protocol.ListOf(s.Arg("details"))
	if len(details) == 0 {
		return
	}
	token := chain.AddressWord(details[0].Field("token").Address())
	spender := chain.AddressWord(s.Arg("spender").Address())
	question := chain.Calldata("allowance(address,address,address)", chain.AddressWord(s.Owner), token, spender)
	check := chain.CounterCheck(s.To, question, details[0].Field("nonce").Big())
	// The answer is the amount, its expiry, and then the nonce.
	check.Word = 2
	validity.Checks = []chain.UseCheck{check}
}
