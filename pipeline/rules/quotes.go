package rules

import (
	"fmt"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const quoteChanged code = "quote-changed"

// unquotedPayments holds a request to the x402 quote that it says it pays. A match proves only that
// the two agree: a quote is not signed, so a misled agent can pass on a false one.
func unquotedPayments(in Input) findings {
	if in.X402 == nil || !in.HasDone(job.Verify) || !in.HasDone(job.Decode) || isOfUnreadScheme(in) || isSponsoredApproval(in) {
		return nil
	}
	const remedy = "do not sign it, and build the payment from the quote again"
	payment, isPayment := in.Meaning.SignedPayment()
	switch {
	case !isPayment:
		return findings{paymentMismatch.reject(
			"The request carries an x402 quote, but is no payment that can only go to its payee; %s.", remedy)}
	case in.Wallet() != nil && payment.From != *in.Wallet():
		return findings{paymentMismatch.reject("The payment is from %s, and not from the wallet; %s.", in.Name(payment.From), remedy)}
	case in.Meaning.HasWrongDomain:
		return findings{paymentMismatch.reject("The payment is signed under another name or version than its contract has, " +
			"so it is not for the token that it seems to be; do not sign it.")}
	}
	offer, isAccepted := acceptedOffer(in)
	if !isAccepted {
		return findings{paymentMismatch.reject("The payment differs from the quote for %s: %s; %s.",
			verdict.Quote(in.X402.URL), differenceFromQuote(in), remedy)}
	}
	// An honest server behind a proxy may not know its own name, so the operator can approve this.
	if offer.Host != "" && offer.Host != in.X402.Host {
		return findings{paymentMismatch.review(
			"The quote is for a resource at %s, but it came from %s, so it may pay for another's purchase; check the seller.",
			verdict.Quote(offer.Host), verdict.Quote(in.X402.Host))}
	}
	return nil
}

// isOfUnreadScheme reports whether a request may belong to a scheme that the quote offers and that we do not read.
// It then pays a collector or is an unknown message, and the rules for those ask the operator.
func isOfUnreadScheme(in Input) bool {
	message := in.Meaning.Typed
	if message == nil || message.Known && len(collectorsPaid(in)) == 0 {
		return false
	}
	return slices.ContainsFunc(in.X402.Offers, func(offer verdict.Offer) bool {
		return offer.ChainID == in.Network.ID && offer.Scheme != verdict.Exact && offer.Scheme != verdict.Upto
	})
}

// isSponsoredApproval reports whether all that a request does is to let Permit2 move a token that the quote takes through it.
// The extensions that sponsor gas have a client sign that beside its payment: as a permit for the price, or as an unlimited approve.
func isSponsoredApproval(in Input) bool {
	meaning := in.Meaning
	if len(meaning.Readings) != 1 || len(meaning.Grants) != 1 || len(meaning.Transfers) > 0 || meaning.Readings[0].Value.Sign() > 0 {
		return false
	}
	grant := meaning.Grants[0]
	if grant.Kind != verdict.Allowance || grant.Spender != chain.Permit2 {
		return false
	}
	return slices.ContainsFunc(in.X402.Offers, func(offer verdict.Offer) bool {
		isWithinPrice := !grant.Signed || grant.Amount.Cmp(offer.Amount) <= 0
		return offer.ChainID == in.Network.ID && offer.Asset == grant.Asset && offer.Method == verdict.ByPermit2 && isWithinPrice
	})
}

// acceptedOffer returns the offer that a signed payment matches in full. Of several it returns the one with the longest timeout.
func acceptedOffer(in Input) (accepted verdict.Offer, isAccepted bool) {
	if in.X402 == nil {
		return accepted, false
	}
	for _, offer := range in.X402.Offers {
		if len(differencesFrom(in, offer)) == 0 && offer.MaxTimeoutSeconds >= accepted.MaxTimeoutSeconds {
			accepted = offer
			isAccepted = true
		}
	}
	return accepted, isAccepted
}

// differenceFromQuote names the gravest difference from the offer that a payment comes closest to.
func differenceFromQuote(in Input) string {
	var closest []string
	for _, offer := range in.X402.Offers {
		differences := differencesFrom(in, offer)
		if closest == nil || len(differences) < len(closest) {
			closest = differences
		}
	}
	if len(closest) == 0 {
		return "the quote offers no way to pay"
	}
	return closest[0]
}

// differencesFrom lists how a signed payment departs from an offer, gravest first.
func differencesFrom(in Input, offer verdict.Offer) (differences []string) {
	paid, _ := in.Meaning.SignedPayment()
	signed := in.Meaning.Payment
	add := func(format string, args ...any) { differences = append(differences, fmt.Sprintf(format, args...)) }
	if offer.ChainID != in.Network.ID {
		add("it is on %s (%d), and the quote asks for %s", in.Network.Name, in.Network.ID, chain.Describe(offer.ChainID))
	}
	if offer.PayTo != paid.To {
		add("it pays %s, and the quote names %s", in.Name(paid.To), in.Name(offer.PayTo))
	}
	if offer.Asset != paid.Asset {
		add("it is in the token %s, and the quote asks for %s", in.Name(paid.Asset.Address()), in.Name(offer.Asset.Address()))
	}
	// The amount is shown by the token's own decimals, never by any that the quote gives.
	excess := paid.Amount.Cmp(offer.Amount)
	mayBeLess := offer.Scheme == verdict.Upto
	if excess > 0 || excess < 0 && !mayBeLess {
		add("it is for %s, and the quote asks for %s", paid.Quantity(paid.Amount), paid.Quantity(offer.Amount))
	}
	if offer.Scheme != signed.Scheme || offer.Method != signed.Method {
		add("it is not signed as the quote's scheme %s by %s has it",
			verdict.Quote(string(offer.Scheme)), verdict.Quote(string(offer.Method)))
	}
	if offer.Facilitator != signed.Facilitator {
		add("%s may settle it, and the quote names %s", in.Name(signed.Facilitator), in.Name(offer.Facilitator))
	}
	return differences
}

// steepestRise is how many times its highest earlier price a resource may cost. Many are priced by the size of the request.
const steepestRise = 10

// changedQuotes finds a server that asks for other terms than it was paid on, as one does that has been taken over.
func changedQuotes(in Input) (found findings) {
	payment, isPayment := in.Meaning.SignedPayment()
	if !isPayment || in.X402 == nil {
		return nil
	}
	if in.UsualPayee != nil && !in.IsKnown(payment.To) {
		found = append(found, quoteChanged.review("%s was last paid at %s, and now asks to be paid at %s; check that with the seller.",
			verdict.Quote(in.X402.Host), in.Name(*in.UsualPayee), in.Name(payment.To)))
	}
	if in.HighestPrice.Sign() > 0 && payment.Amount.Cmp(in.HighestPrice.Share(steepestRise, 1)) > 0 {
		found = append(found, quoteChanged.review("%s has cost at most %s, and now costs %s; check the price.",
			verdict.Quote(in.X402.URL), payment.Quantity(in.HighestPrice), payment.Quantity(payment.Amount)))
	}
	return found
}
