package cost

import (
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// A payout shows as someone's gain only if its recipient lets it. A thief's contract can pass the funds on in a run and keep them once
// that is mined, or give dust so that it passes for a pool. So where a call draws on a position, all that reaches such a recipient counts.

// detoursIn returns what a call that draws on a position lets reach the recipients that the request chooses, beyond what we pay in it.
func detoursIn(f job.Facts, call job.UnstatedCall) []Payout {
	// Once it is mined, the recipient has made its choice, and its gain shows that.
	if f.Mined() != nil {
		return nil
	}
	keepers := keepersDrawnOn(f, call)
	if len(keepers) == 0 {
		return nil
	}
	received := map[Stake]verdict.Amount{}
	for _, move := range call.Moves {
		if isDeadEnd(f, move, keepers) || reachesChosenStranger(f, call, move, keepers) {
			_, to := StakesOf(f, move)
			received[to] = received[to].Plus(move.Amount)
		}
	}

	t := tallyOf(f, call.From, call.Moves)
	var found []Payout
	for _, stake := range slices.SortedFunc(maps.Keys(received), Stake.Compare) {
		paid := t.paid[stake.Asset].Min(received[stake])
		t.paid[stake.Asset] = t.paid[stake.Asset].Minus(paid)
		amount := received[stake].Minus(paid)
		found = append(found, Payout{Account: call.From, Token: t.tokens[stake.Asset], To: stake.Holder, Amount: amount, IsDetour: true})
	}
	return found
}

// keepersDrawnOn returns the contracts at which a call may take something out of a position of ours.
func keepersDrawnOn(f job.Facts, call job.UnstatedCall) []common.Address {
	var keepers []common.Address
	for _, move := range call.Moves {
		if redeemsReceipt(f, move) {
			keepers = append(keepers, move.Asset.Address())
		} else if !f.IsOurs(move.To) && paysOutOfPosition(f, move.From) {
			keepers = append(keepers, move.From)
		}
	}
	// A debt, or a position under a number, is not seen to be drawn on. Its recipient can hide it only by acting on a payment of the coin.
	couldHidePayout := func(payee common.Address) bool {
		isBuiltIn := f.Network.Canonical(payee).Role != ""
		return !isBuiltIn && isChosenStranger(f, call, payee)
	}
	if slices.ContainsFunc(call.ActivePayees, couldHidePayout) {
		keepers = append(keepers, call.To)
	}
	return keepers
}

// redeemsReceipt reports whether a transfer gives up a receipt whose proceeds can excuse it.
func redeemsReceipt(f job.Facts, move verdict.Transfer) bool {
	isGivenUp := move.To == nobody || move.To == move.Asset.Address()
	if !isGivenUp || !f.IsOurs(move.From) {
		return false
	}
	_, isShare := f.Run().Backings[move.Asset]
	return isShare || slices.ContainsFunc(f.Run().Accounts, func(account verdict.AccountChanges) bool {
		return account.Account == move.From && settledTokens(f, account)[move.Key()]
	})
}

// paysOutOfPosition reports whether what a contract pays in the run may be a deposit or a loan of ours.
func paysOutOfPosition(f job.Facts, payer common.Address) bool {
	isCalled := func(r job.Reading) bool { return r.IsTo(payer) }
	if f.Network.Can(payer, chain.KeepPositions) && slices.ContainsFunc(f.Meaning.Readings, isCalled) {
		return true
	}
	isDrawnOn := func(loan job.LoanHealth) bool { return loan.Lender == payer && loan.IsDrawnOn }
	return slices.Contains(f.Run().DrawnBooks, payer) || slices.ContainsFunc(f.Run().Loans, isDrawnOn)
}

// isDeadEnd reports whether a transfer is lost though it raises no balance that is looked at.
// That is so if a keeper pays itself, or the wrapped coin goes to its own contract.
func isDeadEnd(f job.Facts, move verdict.Transfer, keepers []common.Address) bool {
	isToItsContract := f.Network.IsWrapped(move.Asset) && move.To == move.Asset.Address()
	return isToItsContract || move.From == move.To && slices.Contains(keepers, move.To)
}

// reachesChosenStranger reports whether a transfer goes to an address that could keep it for a thief.
func reachesChosenStranger(f job.Facts, call job.UnstatedCall, move verdict.Transfer, keepers []common.Address) bool {
	// A vault gathers what it pays out. Anyone can pose as a keeper, so that excuses only the sole one.
	isSoleKeeper := !slices.ContainsFunc(keepers, func(keeper common.Address) bool { return keeper != move.To })
	return !isSoleKeeper && !f.IsWrap(move) && isChosenStranger(f, call, move.To)
}

// isChosenStranger reports whether the request's author chose an address for which nothing vouches.
func isChosenStranger(f job.Facts, call job.UnstatedCall, address common.Address) bool {
	isVouchedFor := address == call.From || address == call.To || f.IsOurs(address) || f.TrustsSpender(address)
	return address != nobody && !isVouchedFor && f.SpellsOut(address)
}
