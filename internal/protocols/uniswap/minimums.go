package uniswap

import (
	"slices"

	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// minimums follows which parts of what a route promises its payer are not checked by the router.
type minimums struct {
	// unchecked is what swaps pay straight to the payer, where they can pay less than they name.
	unchecked map[verdict.Asset]verdict.Amount
	// inferred is what payouts are taken to pay beyond their own minimum, because a swap has left it in the router.
	inferred map[verdict.Asset]verdict.Amount
	swaps    int
	// hasDoubtfulSwap is set by a swap that may leave less in the router than it names.
	hasDoubtfulSwap bool
	// hasOptionalSteps is set if the router carries on when some of its steps have failed.
	hasOptionalSteps bool
	// hasCredit is set while what a swap has bought is a credit with V4's pools, and not in the router's balance.
	hasCredit bool
	// isOutOfReach is set if some of what a swap has bought may lie where the payout that is credited with it does not look.
	isOutOfReach bool
}

func newMinimums() minimums {
	return minimums{unchecked: map[verdict.Asset]verdict.Amount{}, inferred: map[verdict.Asset]verdict.Amount{}}
}

func (r *route) noteSwap(swap leg) {
	m := &r.minimums
	m.swaps++
	// V4 sets what a swap gets against what it owes of the same currency.
	m.hasDoubtfulSwap = m.hasDoubtfulSwap || swap.mayPayLess || swap.in == swap.out
	if swap.mayPayLess && swap.to == r.exchange.Payer {
		m.unchecked[swap.out] = m.unchecked[swap.out].Plus(swap.mostShortfall())
	}
}

// mostShortfall returns how much of its amount a swap that may pay less can leave unpaid.
// A pair pays at least one base unit. That is worth nothing, but proves that one of the recipient's transfers is the swap's.
func (l leg) mostShortfall() verdict.Amount {
	if l.endsAtPair && l.amountOut.Sign() > 0 {
		return l.amountOut.Minus(protocol.One)
	}
	return l.amountOut
}

// noteSplit takes a step that moves a part of an asset to another place in the router. A route follows only the whole.
func (r *route) noteSplit(asset verdict.Asset) {
	_, isBought := r.held[asset]
	r.minimums.isOutOfReach = r.minimums.isOutOfReach || isBought
}

// noteCredit takes a V4 swap. What it buys first pays off any debt in that currency.
func (r *route) noteCredit(bought verdict.Asset) {
	r.minimums.hasCredit = true
	r.minimums.isOutOfReach = r.minimums.isOutOfReach || r.owed[bought].Sign() > 0
}

// noteTake takes a V4 action that pays out of a credit, and so cannot reach the router's balance.
func (r *route) noteTake(asset verdict.Asset, takesAll bool) {
	if _, isBought := r.held[asset]; !isBought {
		return
	}
	r.minimums.isOutOfReach = r.minimums.isOutOfReach || !r.minimums.hasCredit
	r.minimums.hasCredit = r.minimums.hasCredit && !takesAll
}

// noteInferred takes a payout whose amount no step has signed.
func (r *route) noteInferred(payout job.Receipt) {
	if payout.To == r.exchange.Payer {
		r.minimums.inferred[payout.Asset] = r.minimums.inferred[payout.Asset].Plus(payout.Least)
	}
}

// keepsWhatItBuys reports whether all that a swap leaves in the router is sure to be there for the payer.
// Another swap, another recipient or a step that is not stated could get it first, and so could others' code where the router has no lock.
func (r *route) keepsWhatItBuys() bool {
	isOthers := func(receipt job.Receipt) bool { return receipt.To != r.exchange.Payer }
	paysOthers := len(r.sent) > 0 || slices.ContainsFunc(r.exchange.Gets, isOthers)
	isExposed := paysOthers || r.runsOthersCode || r.hasOpenStep()
	return r.minimums.swaps == 1 && !r.minimums.hasDoubtfulSwap && !r.minimums.isOutOfReach && !isExposed
}

// hasOpenStep reports whether a step can do more than the route has followed. It needs all the steps to have been read.
func (r *route) hasOpenStep() bool {
	return slices.ContainsFunc(r.Meaning.Readings[r.firstStep:], job.Reading.IsOpen)
}

// markUnchecked says of each of the payer's receipts how much of it the router does not see to.
func (r *route) markUnchecked() {
	for i, receipt := range r.exchange.Gets {
		if receipt.To != r.exchange.Payer {
			continue
		}
		unchecked := r.minimums.unchecked[receipt.Asset]
		if !r.keepsWhatItBuys() {
			unchecked = unchecked.Plus(r.minimums.inferred[receipt.Asset])
		}
		if r.minimums.hasOptionalSteps {
			unchecked = receipt.Least
		}
		if unchecked.Sign() > 0 {
			r.exchange.Gets[i].Unchecked = unchecked.Min(receipt.Least)
		}
	}
}
