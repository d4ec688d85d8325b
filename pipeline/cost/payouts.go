package cost

import (
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Payout is what a contract pays to someone else on the word of a guarded account, and not out of what
// that account pays it: a position, a deposit or a loan. No balance of ours shows the loss.
type Payout struct {
	Account common.Address // on whose behalf
	verdict.Token
	To     common.Address
	Amount verdict.Amount
	// IsFee marks a small part of what the same call brings our accounts.
	IsFee bool
	// IsDetour marks what reaches a recipient that does not gain by it in the run.
	IsDetour bool

	// isPassingFee marks a fee in an asset that a trade only passes through.
	isPassingFee bool
}

// Payouts looks at each call that does not state what it does, and at the recipients that the others name.
func Payouts(f job.Facts) []Payout {
	if !f.WasRun() || f.Subject.Concerns != nil {
		return nil
	}
	// Each call is tallied alone where the run allows it, so that a later call cannot undo a payout and then never be mined.
	var found []Payout
	for _, call := range f.Run().Unstated {
		found = append(found, payoutsAndDetoursIn(f, call)...)
	}
	for _, whole := range untracedCalls(f) {
		found = addUncounted(f, found, payoutsAndDetoursIn(f, whole))
	}
	named := map[common.Address][]common.Address{}
	for _, credit := range f.Credits() {
		if f.IsGuarded(credit.Payer) && !f.IsOurs(credit.To) && !credit.Bought {
			named[credit.Payer] = append(named[credit.Payer], credit.To)
		}
	}
	for _, payer := range slices.SortedFunc(maps.Keys(named), common.Address.Cmp) {
		whole := job.UnstatedCall{CallID: job.CallID{From: payer}, Moves: f.Run().Moves}
		found = addUncounted(f, found, payoutsIn(f, whole, named[payer]))
	}
	return found
}

func payoutsAndDetoursIn(f job.Facts, call job.UnstatedCall) []Payout {
	return addUncounted(f, payoutsIn(f, call, nil), detoursIn(f, call))
}

// addUncounted adds what some payouts have beyond those that are counted already.
func addUncounted(f job.Facts, counted, payouts []Payout) []Payout {
	for _, payout := range payouts {
		payout.Amount = payout.Amount.Minus(countedLike(f, payout, counted))
		if payout.Amount.Sign() > 0 {
			counted = append(counted, payout)
		}
	}
	return counted
}

// countedLike adds up the payouts that may be the same one. One that is put down to another account
// excuses nothing, since a request can pose as any account, even one of the operator's with a larger budget.
func countedLike(f job.Facts, payout Payout, counted []Payout) verdict.Amount {
	var sum verdict.Amount
	for _, other := range counted {
		isSameAsset := f.Network.Unwrapped(other.Asset) == f.Network.Unwrapped(payout.Asset)
		if other.Account == payout.Account && other.To == payout.To && isSameAsset {
			sum = sum.Plus(other.Amount)
		}
	}
	return sum
}

// untracedCalls puts all that moved down to each account that made an unstated call, where the run cannot tell the calls apart.
func untracedCalls(f job.Facts) []job.UnstatedCall {
	if f.Run().Traced {
		return nil
	}
	var calls []job.UnstatedCall
	for _, r := range f.Meaning.Readings {
		isListed := slices.ContainsFunc(calls, func(call job.UnstatedCall) bool { return call.From == r.From })
		if r.IsOpen() && f.IsGuarded(r.From) && !isListed && !onlyDrives(f, r) {
			calls = append(calls, job.UnstatedCall{CallID: r.ID(), Moves: f.Run().Moves})
		}
	}
	return calls
}

// onlyDrives reports whether a call goes to an account of ours whose own calls have been read. Any other could be posed as.
func onlyDrives(f job.Facts, r job.Reading) bool {
	return slices.ContainsFunc(f.Meaning.Readings, func(inner job.Reading) bool {
		return r.IsTo(inner.From) && f.IsOurs(inner.From) && inner.DataHash != r.DataHash
	})
}

// payoutsIn returns what others gain in a call beyond what our accounts pay them. With a list of recipients, it looks only at those.
func payoutsIn(f job.Facts, call job.UnstatedCall, only []common.Address) []Payout {
	t := tallyOf(f, call.From, call.Moves)
	gains := t.othersGains(f.Network)
	unpaid := t.unpaid(gains)
	// Anyone can make a pool and name it to a built-in router, so there no gain is passed over.
	// An aggregator enforces nothing, and its route through several pools is taken as any other contract's would be.
	var traded map[verdict.Asset]verdict.Amount
	if t.isTrade() && !f.Network.Can(call.To, chain.HoldAllowances|chain.EnforceReturns) {
		traded = t.traded()
	}

	var found []Payout
	credits := f.Credits()
	for _, stake := range gains {
		if only != nil && !slices.Contains(only, stake.Holder) {
			continue
		}
		amount := t.net[stake]
		isCredited := slices.ContainsFunc(credits, func(credit job.Credit) bool { return credit.To == stake.Holder })
		if isPool := traded != nil && t.gives[stake.Holder] && !isCredited; isPool {
			passedOn := amount.Min(traded[stake.Asset])
			traded[stake.Asset] = traded[stake.Asset].Minus(passedOn)
			amount = amount.Minus(passedOn)
		}
		// A loan that is minted for someone else counts. A receipt that we paid for does not, nor do the fees that a protocol mints.
		isChosenByRequest := len(t.paid) == 0 && (isCredited || f.SpellsOut(stake.Holder))
		if !isMoney(f, call.From, stake.Asset) && !isChosenByRequest {
			amount = amount.Minus(t.minted[stake])
		}
		amount = amount.Min(unpaid[stake.Asset])
		if amount.Sign() > 0 {
			unpaid[stake.Asset] = unpaid[stake.Asset].Minus(amount)
			found = append(found, t.payout(call.From, stake, amount))
		}
	}
	return found
}

func isMoney(f job.Facts, account common.Address, asset verdict.Asset) bool {
	_, isLimited := f.Policy.LimitOn(f.Network, account, asset)
	return isLimited || f.Network.IsListedToken(asset)
}

func (t tally) payout(account common.Address, stake Stake, amount verdict.Amount) Payout {
	got := t.got[stake.Asset]
	isPassingFee := t.isTrade() && got.Sign() == 0 && amount.Cmp(t.largest[stake.Asset].Share(3, 100)) <= 0
	return Payout{
		Account: account, Token: t.tokens[stake.Asset], To: stake.Holder, Amount: amount,
		IsFee: isPassingFee || amount.Cmp(got.Share(1, 3)) <= 0, isPassingFee: isPassingFee,
	}
}
