package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// unreadMessage stops typed data unless we know what it allows, or the operator has vouched for this very message.
// Trust in its contract is not enough: a signature cannot be run, so no other rule would see what it gives away.
func unreadMessage(f Facts) findings {
	message := f.Meaning.Typed
	if message == nil || !f.done(job.Verify) || !f.done(job.Decode) {
		return nil
	}
	r := f.Meaning.Readings[0]
	isTrusted := f.vouchedFor(r)
	isOrder := len(f.Meaning.Exchanges) > 0 && !r.Stated // whose price nothing can check
	switch {
	case len(f.trustedMessages()) > 0:
		return nil
	case message.Known && (isTrusted || f.understands(r) && !isOrder):
		return nil
	case r.Trust == verdict.TrustAttested && isTrusted:
		return nil
	}
	what := r.What
	if r.To != nil {
		what += " to " + f.name(*r.To)
	}
	switch {
	case r.To != nil && r.Trust == verdict.TrustAttested:
		return metadataUntrusted.review("Attested words describe %s, but a signature cannot be simulated or held to a budget by them; %s.",
			what, trustTheContract)
	case r.To != nil && message.Known && r.Trust != verdict.TrustNone && !isOrder:
		return f.belowMinTrust(r, what)
	case r.To != nil && message.Known:
		return metadataUntrusted.review("Nothing trusted describes %s, and a signature cannot be simulated; %s.", what, trustTheContract)
	default:
		return metadataUntrusted.review("Nothing trusted says what %s allows%s, and a signature cannot be simulated; "+
			"if no message of this type can move funds, add %s to trusted_messages in the config.", what, f.whyUnattested(r), f.entryFor(r))
	}
}

// entryFor writes the entry of trusted_messages that would name the message.
func (f Facts) entryFor(r job.Reading) string {
	const longestName = 80
	quoted := func(name string) string { return strconv.Quote(verdict.Clean(name, longestName)) }
	entry := "type: " + quoted(f.Meaning.Typed.Type)
	if domain := f.Meaning.Typed.Domain; domain != "" {
		entry = fmt.Sprintf("domain: %s, %s", quoted(domain), entry)
	}
	if r.To != nil {
		entry += fmt.Sprintf(", contract: %q", r.To)
	}
	return "{" + entry + "}"
}

// trustedMessages returns the entries of trusted_messages that name the request.
func (f Facts) trustedMessages() []policy.TrustedMessage {
	typed := f.Meaning.Typed
	if typed == nil {
		return nil
	}
	message := policy.Message{
		Domain: typed.Domain, Type: typed.Type, Contract: f.Meaning.Readings[0].To,
		ChainID: *cmp.Or(typed.ChainID, &f.Network.ID), Wallet: f.Wallet(),
	}
	return slices.DeleteFunc(slices.Clone(f.Policy.TrustedMessages), func(entry policy.TrustedMessage) bool { return !entry.Fits(message) })
}

// isTrustedForChain reports whether the operator has named the chain of the message's domain. Some services give one that is not theirs.
func (f Facts) isTrustedForChain(id uint64) bool {
	return slices.ContainsFunc(f.trustedMessages(), func(entry policy.TrustedMessage) bool { return id != 0 && entry.ChainID == id })
}

// onlyRevokes reports whether all that a message does is to take rights away, which is allowed for a blocked address too.
func (f Facts) onlyRevokes() bool {
	m := f.Meaning
	gives := slices.ContainsFunc(m.Grants, func(g job.Grant) bool { return g.Amount.Sign() > 0 }) ||
		slices.ContainsFunc(m.Controls, func(c verdict.Control) bool { return !c.Removed })
	return m.Typed != nil && m.Typed.Known && len(m.Grants)+len(m.Controls) > 0 && !gives
}
