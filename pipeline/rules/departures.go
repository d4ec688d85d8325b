package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// departures holds the effects to what the calls say. A name proves nothing, since any contract can have a function
// called transfer. What moves under a call that does not say what it does is left out, and excuses no other call.
func departures(f Facts) findings {
	sim := f.sim()
	if !f.Simulation.Succeeded() || sim.Engine == verdict.SignatureEngine || sim.Failed != "" || !f.done(job.Decode) {
		return nil
	}
	hasOpenCall := slices.ContainsFunc(f.Meaning.Readings, job.Reading.IsOpen)
	if !slices.ContainsFunc(f.Meaning.Readings, f.needsProof) || hasOpenCall && f.Mined() != nil { // a receipt does not tell calls apart
		return nil
	}
	least, unstated := f.leastChanges(), f.unstatedChanges()
	for _, h := range sim.Holdings {
		key := holding{h.Holder, h.Key()}
		want, isNamed := least[key]
		switch {
		case isNamed && want == nil, h.Asset == verdict.Native && f.coinUnseen():
			continue
		case !isNamed && (!f.guarded(h.Holder) || hasOpenCall && !f.couldHaveMoved(h.Asset)):
			continue
		case !isNamed:
			want = new(verdict.Amount)
		}
		if change := h.Delta.Minus(unstated[key]); f.fallsShort(h.Token, change, *want) {
			return metadataUntrusted.review("The request does not do what it says: the balance of %s changes by %s, not %s; %s.",
				f.name(h.Holder), h.Quantity(change), h.Quantity(*want), trustTheContract)
		}
	}
	return nil
}

// needsProof leaves out the calls that say nothing, those that the operator has vouched for, and mere wrappers.
func (f Facts) needsProof(r job.Reading) bool {
	return !r.IsOpen() && !f.vouchedFor(r) && !r.Wraps
}

// couldHaveMoved reports whether the calls that say what they do had any way to move an asset. If they had
// none, a change that the logs do not explain, as with interest, is down to the other calls.
func (f Facts) couldHaveMoved(asset verdict.Asset) bool {
	return asset == verdict.Native || !f.sim().Traced || slices.Contains(f.sim().Reached, asset)
}

type holding struct {
	holder common.Address
	token  verdict.TokenKey
}

// unstatedChanges adds up what moves under the calls that do not say what they do.
func (f Facts) unstatedChanges() map[holding]verdict.Amount {
	changes := map[holding]verdict.Amount{}
	for _, call := range f.sim().Unstated {
		for _, move := range call.Moves {
			from, to := holding{move.From, move.Key()}, holding{move.To, move.Key()}
			changes[from] = changes[from].Minus(move.Amount)
			changes[to] = changes[to].Plus(move.Amount)
		}
	}
	return changes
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
	isUnstated := func(from, to common.Address) bool {
		return slices.ContainsFunc(f.sim().Unstated, func(call job.UnstatedCall) bool { return call.From == from && call.To == to })
	}
	for _, t := range f.Meaning.Transfers {
		add(t.From, t.Token, t.Amount.Neg())
		add(t.To, t.Token, t.Amount)
	}
	for _, exchange := range f.Meaning.Exchanges {
		if isUnstated(exchange.Payer, exchange.Via) {
			continue // it is part of a call whose movements are left out
		}
		for _, outlay := range exchange.Gives {
			if outlay.Most == nil {
				least[holding{exchange.Payer, outlay.Key()}] = nil
			} else {
				add(exchange.Payer, outlay.Token, outlay.Most.Neg())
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
