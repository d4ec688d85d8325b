package rules

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	payeeHidden      code = "payee-hidden"
	paymentDuplicate code = "payment-duplicate"
	paymentLongLived code = "payment-long-lived"
	paymentMismatch  code = "payment-mismatch"
)

const (
	// longestPayment is well past the hour that the slowest x402 servers ask for.
	longestPayment = 2 * time.Hour
	// clockSkew is how far the clock of an agent, which sets a payment's deadline, may be ahead of ours.
	clockSkew = 2 * time.Minute
)

// riskyPayments holds a signed payment to a short life, and to the limit for one request.
func riskyPayments(in Input) (found findings) {
	t, isPayment := in.Meaning.SignedPayment()
	if !isPayment {
		return nil
	}
	until := in.Meaning.Validity.Until()
	offer, isQuoted := acceptedOffer(in)
	timeout := time.Duration(offer.MaxTimeoutSeconds) * time.Second
	switch {
	case until.IsZero() || until.After(in.Now.Add(longestPayment)):
		found = append(found, paymentLongLived.review("The payment stays valid for more than two hours, "+
			"and whoever holds it can settle it until then; sign one whose deadline is minutes ahead."))
	case isQuoted && until.After(in.Now.Add(timeout+clockSkew)):
		found = append(found, paymentLongLived.review("The payment stays valid far beyond the %d seconds that its quote asks for, "+
			"and whoever holds it can settle it until then; sign one with the quote's timeout.", offer.MaxTimeoutSeconds))
	}
	limit, _ := in.Policy.LimitOn(in.Network, t.From, t.Asset)
	if exceeds(t.Amount, limit.PerRequest, t.Token) {
		found = append(found, paymentMismatch.reject("The payment of %s is over the cap of %s %s for one request; check the price.",
			t.Quantity(t.Amount), limit.PerRequest, t.Name()))
	}
	return found
}

// duplicatePayments finds a second payment for one purchase. A client that retries signs a new nonce, so both can be settled.
// The less a request says of its purchase, the less an earlier payment proves.
func duplicatePayments(in Input) findings {
	if len(in.EarlierPayments) == 0 {
		return nil
	}
	if in.X402 != nil && in.X402.Purchase != "" {
		return findings{paymentDuplicate.review(
			"The verdict %s has already allowed a payment for the purchase %s, which is or can still be settled; "+
				"send that payment again, and give each new purchase an id of its own.",
			in.EarlierPayments[0].VerdictID, verdict.Quote(in.X402.Purchase))}
	}
	i := slices.IndexFunc(in.EarlierPayments, func(earlier EarlierPayment) bool { return !earlier.IsSettled })
	switch {
	case i < 0:
		return nil
	case in.X402 != nil:
		return findings{paymentDuplicate.review(
			"The verdict %s has allowed the same payment for %s, which is not settled yet, so both could be; "+
				"send that payment again or wait for it, and if this is another purchase, name it in x402.purchase.",
			in.EarlierPayments[i].VerdictID, verdict.Quote(in.X402.URL))}
	default:
		return findings{paymentDuplicate.note(
			"The verdict %s has allowed a payment of the same amount to the same payee, which has not been seen settled; "+
				"if this is a retry, both can be.", in.EarlierPayments[i].VerdictID)}
	}
}

// hiddenPayees finds funds that go to a collector which all sellers share. Trust makes no difference, since it would clear them all.
func hiddenPayees(in Input) (found findings) {
	for _, collector := range collectorsPaid(in) {
		found = append(found, payeeHidden.review(
			"%s collects for any seller, and what gets signed does not show who is paid in the end; "+
				"pay by the scheme exact or upto if the seller offers one, or have the operator look at it.", in.Name(collector)))
	}
	return found
}

// collectorsPaid returns the shared collectors that a request pays, or gives a right to.
func collectorsPaid(in Input) []common.Address {
	var parties []common.Address
	for _, t := range in.DirectTransfers() {
		if in.IsGuarded(t.From) {
			parties = append(parties, t.To)
		}
	}
	for _, grant := range in.Grants() {
		parties = append(parties, grant.Spender)
	}
	return slices.DeleteFunc(parties, func(party common.Address) bool { return !in.HidesPayees(party) })
}
