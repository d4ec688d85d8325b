package tokens

import (
	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var signatures = protocol.MustLoad(files, "token-signatures")

// FormatOf returns our words for a message that ERC-20 tokens take, or nil.
func FormatOf(data *abi.TypedData) *metadata.Format { return signatures.Message(data.EncodedType) }

func isDescribed(s *protocol.Signed) bool { return FormatOf(s.Typed) != nil }

var messages = []protocol.Message{
	{
		// This is ERC-4494's permit for one NFT.
		Fits:    protocol.HasShape("Permit", "tokenId"),
		IsKnown: protocol.HasType("Permit(address spender,uint256 tokenId,uint256 nonce,uint256 deadline)"),
		Read:    readItemPermit,
	},
	{Fits: protocol.HasShape("Permit", "spender"), IsKnown: isDescribed, Read: readSignedPermit, FindEnd: findPermitEnd},
	{Fits: protocol.HasShape("TransferWithAuthorization"), IsKnown: isDescribed, Read: readPayment, FindEnd: findPaymentEnd},
	{Fits: protocol.HasShape("ReceiveWithAuthorization"), IsKnown: isDescribed, Read: readPayment, FindEnd: findPaymentEnd},
	// What else the descriptor has moves nothing: it cancels a payment, or lends votes.
	{Fits: isDescribed, IsKnown: isDescribed},
}

func readItemPermit(s *protocol.Signed) {
	item := s.Token(s.To).Item(s.Amount("tokenId"))
	s.Grant(verdict.OneNFT, s.Owner, s.Arg("spender").Address(), item, protocol.One).Signed = true
}

func readSignedPermit(s *protocol.Signed) {
	ReadPermit(s.Call, s.Owner, s.Arg("spender").Address(), s.To)
}

func findPermitEnd(s *protocol.Signed, validity *job.Validity) {
	question := chain.Calldata("nonces(address)", chain.AddressWord(s.Owner))
	validity.Checks = []chain.UseCheck{chain.CounterCheck(s.To, question, s.Arg("nonce").Big())}
}

// readPayment reads EIP-3009.
func readPayment(s *protocol.Signed) {
	s.Transfer(s.Token(s.To), s.Owner, s.Arg("to").Address(), s.Amount("value"))
	s.Meaning.Payment = &job.Payment{Method: verdict.ByEIP3009}
	if s.Typed.PrimaryType == "TransferWithAuthorization" && isDescribed(s) {
		s.Meaning.Payment.Scheme = verdict.Exact
	}
}

func findPaymentEnd(s *protocol.Signed, validity *job.Validity) {
	validity.Nonce = new(chain.NewNonce(chain.PaymentNonce, s.Owner, s.To, s.Amount("nonce")))
	validity.Checks = validity.Nonce.Checks()
}
