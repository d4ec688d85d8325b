package rules

import (
	"math/big"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// swapBounds compares what a swap insists on with what it would get now. The
// gap is what anyone who orders the block can take.
func swapBounds(f Facts) (found findings) {
	var swaps []job.Exchange
	for _, exchange := range f.Meaning.Exchanges {
		if exchange.Sort == job.Swap {
			swaps = append(swaps, exchange)
		}
	}
	for _, swap := range swaps {
		if swap.ExactOut {
			found = append(found, f.inputBounds(swap)...)
		} else {
			found = append(found, f.outputBounds(swap, swaps)...)
		}
	}
	return found
}

func (f Facts) outputBounds(swap job.Exchange, all []job.Exchange) (found findings) {
	for _, receipt := range swap.Gets {
		if receipt.Refund {
			continue
		}
		// Swaps that buy the same thing are taken together, since the run does not tell them apart.
		var least verdict.Amount
		for _, other := range all {
			for _, same := range other.Gets {
				if same.Key() == receipt.Key() && same.To == receipt.To {
					least = least.Plus(same.Least)
				}
			}
		}
		got := f.flow(receipt.Token, func(t verdict.Transfer) bool { return t.To == receipt.To })
		switch {
		case receipt.Least.Sign() == 0 || least.Cmp(got.Share(1, 1000)) < 0:
			found = append(found, swapNoMinimum.reject("The swap would accept as little as %s, so a sandwich attack can take nearly all; set a minimum within a few percent of the quote.",
				receipt.Quantity(receipt.Least))...)
		case got.Sign() > 0 && least.Cmp(got.Share(90, 100)) <= 0:
			found = append(found, swapWideSlippage.with(rejectIf(least.Cmp(got.Share(80, 100)) < 0),
				"The swap would get %s now but accepts %s; set a minimum within a few percent of the quote.", receipt.Quantity(got), receipt.Quantity(least))...)
		}
	}
	return found
}

func (f Facts) inputBounds(swap job.Exchange) (found findings) {
	const unboundedBits = 127 // V4's amounts have 128
	for _, outlay := range swap.Gives {
		spent := f.flow(outlay.Token, func(t verdict.Transfer) bool { return t.From == swap.Payer })
		if outlay.Asset == verdict.Native { // of which what is not needed comes back
			spent = spent.Minus(f.flow(outlay.Token, func(t verdict.Transfer) bool { return t.From == swap.Via && t.To == swap.Payer }))
		}
		switch most := *outlay.Most; {
		case most.Big().BitLen() >= unboundedBits || spent.Sign() > 0 && spent.Cmp(most.Share(1, 1000)) < 0:
			found = append(found, swapNoMinimum.reject("The swap sets no real bound on the %s that it pays, so a sandwich attack can take it all; set a maximum within a few percent of the quote.", outlay.Name())...)
		case spent.Sign() > 0 && spent.Cmp(most.Share(90, 100)) <= 0:
			found = append(found, swapWideSlippage.with(rejectIf(spent.Cmp(most.Share(80, 100)) < 0),
				"The swap would cost %s now but may take %s; set a maximum within a few percent of the quote.", outlay.Quantity(spent), outlay.Quantity(most))...)
		}
	}
	return found
}

// flow adds up some of the movements of a token.
func (f Facts) flow(token verdict.Token, counts func(verdict.Transfer) bool) (sum verdict.Amount) {
	for _, move := range f.sim().Moves {
		if move.Key() == token.Key() && counts(move) {
			sum = sum.Plus(move.Amount)
		}
	}
	return sum
}

func orders(f Facts) (found findings) {
	for _, order := range f.Meaning.Exchanges {
		if order.Sort == job.Order && !f.paysMaker(order) {
			outlay := order.Gives[0]
			found = append(found, orderGivesAway.reject("The order offers %s and pays its maker nothing, or next to nothing; do not sign it.", outlay.Quantity(*outlay.Most))...)
		}
	}
	return found
}

// paysMaker wants more than dust, and more than a crumb of what others are paid in fees and royalties.
func (f Facts) paysMaker(order job.Exchange) bool {
	return slices.ContainsFunc(order.Gets, func(receipt job.Receipt) bool {
		var ours, all verdict.Amount
		for _, other := range order.Gets {
			if other.Key() != receipt.Key() {
				continue
			}
			if all = all.Plus(other.Least); other.To == order.Payer || f.known(other.To) {
				ours = ours.Plus(other.Least)
			}
		}
		dust, ok := verdict.Whole("0.00001").Units(receipt.Token)
		if !ok {
			dust = big.NewRat(1000, 1)
		}
		return ours.Rat().Cmp(dust) > 0 && ours.Cmp(all.Share(1, 2)) >= 0
	})
}

// longestPayment is well past the hour that the slowest x402 servers ask for.
const longestPayment = 2 * time.Hour

func payments(f Facts) (found findings) {
	payment := f.Meaning.Payment
	if payment == nil || !payment.EIP3009 {
		return nil
	}
	if until := f.Meaning.Validity.Until(); until.IsZero() || until.After(f.Now.Add(longestPayment)) {
		found = paymentLongLived.review("The payment stays valid for more than two hours, and whoever holds it can settle it until then; set validBefore minutes ahead.")
	}
	for _, t := range f.Meaning.Transfers {
		if limit, _ := f.Policy.LimitOn(f.Network, t.From, t.Asset); exceeds(t.Amount, limit.PerRequest, t.Token) {
			found = append(found, paymentMismatch.reject("The payment of %s is over the cap of %s %s for one request; check the price.", t.Quantity(t.Amount), limit.PerRequest, t.Name())...)
		}
	}
	return found
}

// unenforcedReturns finds a return that only a contract's good will guarantees.
func unenforcedReturns(f Facts) (found findings) {
	sim := f.sim()
	if !f.Simulation.Succeeded() || sim.Engine == verdict.SignatureEngine || !slices.ContainsFunc(sim.Accounts, func(a verdict.AccountChanges) bool { return len(losses(a)) > 0 && len(f.returns(a)) > 0 }) {
		return nil
	}
	for _, r := range f.Meaning.Readings {
		if r.To == nil || f.trusted(*r.To) || f.Network.Can(*r.To, chain.EnforceReturns) {
			continue
		}
		isVault := slices.ContainsFunc(f.Meaning.Exchanges, func(e job.Exchange) bool { return e.Sort == job.Vault && e.Via == *r.To })
		pays := slices.ContainsFunc(sim.Moves, func(m verdict.Transfer) bool { return f.guarded(m.From) && m.To == *r.To })
		returns := slices.ContainsFunc(sim.Moves, func(m verdict.Transfer) bool {
			return f.guarded(m.To) && (m.From == *r.To || m.Asset.Address() == *r.To)
		})
		if !r.Stated && (pays || returns) || r.Plain && returns || isVault && pays && f.Accounts[*r.To].Upgradeable() {
			found = append(found, stateDependentOutcome.review("Nothing that is signed makes %s return what it does in the simulation, and it can change before this is mined; %s.", f.name(*r.To), trustIt)...)
		}
	}
	return found
}
