package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const trustTheContract = "if you know the contract, add it to trusted in the config"

func malformedCalls(f Facts) (found findings) {
	for _, r := range f.Meaning.Readings {
		if r.Malformed != "" {
			found = append(found, calldataNoncanonical.review("No honest tool encodes %s in this way (%s), and a contract may read it differently; build it again.", r.What, r.Malformed)...)
		}
	}
	return found
}

func (f Facts) vouchedFor(r job.Reading) bool {
	return r.To != nil && f.Policy.Trusted.Has(f.Network.ID, *r.To)
}

func (f Facts) understands(r job.Reading) bool {
	trust := r.Trust
	if r.Ours.Rank() > trust.Rank() {
		trust = r.Ours
	}
	return r.Plain || f.vouchedFor(r) || trust != verdict.TrustNone && trust.Rank() >= f.Policy.MinTrust.Rank()
}

// callsNothing reports whether a call goes where there is no code to take it.
func (f Facts) callsNothing(r job.Reading) bool {
	if r.To == nil || r.Trust != verdict.TrustNone || len(r.Selector) == 0 {
		return false
	}
	return f.isEOA(*r.To) && f.Accounts[*r.To].Proxy == nil &&
		!slices.ContainsFunc(f.Meaning.Controls, func(c verdict.Control) bool { return c.Kind == verdict.Delegate && c.Account == *r.To })
}

func unreadCalls(f Facts) (found findings) {
	if !f.done(job.Verify) || !f.done(job.Decode) {
		return nil // another rule has spoken
	}
	for i, r := range f.Meaning.Readings {
		if i == 0 && f.Meaning.Typed != nil {
			continue // a message has a rule of its own
		}
		where := ""
		if r.To != nil {
			where = " to " + f.name(*r.To)
		}
		switch {
		case r.Delegate:
		case f.callsNothing(r): // trusted or not: on this chain, it is not the contract that was meant
			found = append(found, metadataUntrusted.review("There is no contract at %s on %s, so the call would do nothing and any value be lost; check the address and the chain.", f.name(*r.To), f.Network.Name)...)
		case f.understands(r):
		case r.Trust == verdict.TrustNone && r.To == nil:
			found = append(found, metadataUntrusted.review("Nothing says what %s can do, and it names no contract that could be trusted; have the operator look at it.", r.What)...)
		case r.Trust == verdict.TrustNone:
			found = append(found, metadataUntrusted.review("Nothing trusted describes %s%s, so go by its effects alone; %s.", r.What, where, trustTheContract)...)
		default:
			found = append(found, f.belowMinTrust(r, r.What+where)...)
		}
	}
	return found
}

func (f Facts) belowMinTrust(r job.Reading, what string) findings {
	return metadataUntrusted.review("The description of %s has the trust %s%s, which is below the policy's min_trust; %s.",
		what, r.Trust, f.whyUnattested(r), trustTheContract)
}
