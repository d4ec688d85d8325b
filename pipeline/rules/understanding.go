package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline"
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

func (f Facts) vouchedFor(r pipeline.Reading) bool {
	return r.To != nil && f.Policy.Trusted.Has(f.Network.ID, *r.To)
}

func (f Facts) understands(r pipeline.Reading) bool {
	trust := r.Trust
	if r.Ours.Rank() > trust.Rank() {
		trust = r.Ours
	}
	return r.Plain || f.vouchedFor(r) || trust != verdict.TrustNone && trust.Rank() >= f.Policy.MinTrust.Rank()
}

// callsNothing reports whether a call goes where there is no code to take it.
func (f Facts) callsNothing(r pipeline.Reading) bool {
	if r.To == nil || r.Trust != verdict.TrustNone || len(r.Selector) == 0 {
		return false
	}
	return f.isEOA(*r.To) && f.Accounts[*r.To].Proxy == nil &&
		!slices.ContainsFunc(f.Meaning.Controls, func(c verdict.Control) bool { return c.Kind == verdict.Delegate && c.Account == *r.To })
}

func unreadCalls(f Facts) (found findings) {
	if !f.done(pipeline.Verify) || !f.done(pipeline.Decode) {
		return nil // another rule has spoken
	}
	for _, r := range f.Meaning.Readings {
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
		case r.Trust == verdict.TrustNone && len(r.Selector) == 0 && f.Subject.Kind == verdict.TypedData:
			found = append(found, metadataUntrusted.review("Nothing trusted describes %s%s, and a signature cannot be simulated; %s.", r.What, where, trustTheContract)...)
		case r.Trust == verdict.TrustNone:
			found = append(found, metadataUntrusted.review("Nothing trusted describes %s%s, so go by its effects alone; %s.", r.What, where, trustTheContract)...)
		default:
			found = append(found, metadataUntrusted.review("The description of %s%s has the trust %s%s, which is below the policy's min_trust; %s.",
				r.What, where, r.Trust, f.whyUnattested(r), trustTheContract)...)
		}
	}
	return found
}

// departures holds the effects to what the calls say. A name proves nothing,
// since any contract can have a function called transfer. Where some call does
// not say what it does, nothing can be held against the others.
func departures(f Facts) findings {
	sim := f.sim()
	open := func(r pipeline.Reading) bool { return !r.Stated || r.Trust == verdict.TrustNone }
	if !f.Simulation.Succeeded() || sim.Engine == "signature" || sim.Failed != "" || !f.done(pipeline.Decode) ||
		slices.ContainsFunc(f.Meaning.Readings, open) || !slices.ContainsFunc(f.Meaning.Readings, f.needsProof) {
		return nil
	}
	least := f.leastChanges()
	for _, h := range sim.Holdings {
		want, bounded := least[holding{h.Holder, h.Key()}]
		if want == nil && bounded || !bounded && !f.guarded(h.Holder) || h.Asset == verdict.Native && f.coinUnseen() {
			continue
		}
		if want == nil {
			want = new(verdict.Amount)
		}
		if f.fallsShort(h.Token, h.Delta, *want) {
			return metadataUntrusted.review("The request does not do what it says: the balance of %s changes by %s, not %s; %s.", f.name(h.Holder), h.Quantity(h.Delta), h.Quantity(*want), trustTheContract)
		}
	}
	return nil
}

// needsProof leaves out the calls that the operator has vouched for, and mere wrappers around them.
func (f Facts) needsProof(r pipeline.Reading) bool { return !f.vouchedFor(r) && !r.Wraps }

type holding struct {
	holder common.Address
	token  verdict.TokenKey
}

// leastChanges returns the worst that each balance may change by, if the request
// does what it says. A nil stands for no bound.
func (f Facts) leastChanges() map[holding]*verdict.Amount {
	least := map[holding]*verdict.Amount{}
	add := func(holder common.Address, token verdict.Token, change verdict.Amount) {
		key := holding{holder, token.Key()}
		if sum, seen := least[key]; !seen {
			least[key] = &change
		} else if sum != nil {
			least[key] = new(sum.Plus(change))
		}
	}
	var none verdict.Amount
	for _, t := range f.Meaning.Transfers {
		add(t.From, t.Token, none.Minus(t.Amount))
		add(t.To, t.Token, t.Amount)
	}
	for _, exchange := range f.Meaning.Exchanges {
		for _, outlay := range exchange.Gives {
			if outlay.Most == nil {
				least[holding{exchange.Payer, outlay.Key()}] = nil
			} else {
				add(exchange.Payer, outlay.Token, none.Minus(*outlay.Most))
			}
		}
		for _, receipt := range exchange.Gets {
			add(receipt.To, receipt.Token, receipt.Least)
		}
		// A pool that is paid first and then told to swap passes on what it was sent.
		for key := range least {
			if key.holder == exchange.Via && !f.guarded(key.holder) {
				least[key] = nil
			}
		}
	}
	return least
}
