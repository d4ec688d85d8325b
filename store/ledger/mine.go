package ledger

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Outcome is what a mined transaction did to the operator's accounts.
type Outcome struct {
	ChainID uint64
	MinedTx
	// Name tells the outcome apart from all else in its block, so that a repeat counts nothing.
	Name string

	// Spent is what was seen to leave, fees included.
	Spent []Hold
	// Nonces are those that the transaction used or cancelled.
	Nonces []chain.Nonce

	// An authorisation was carried out if its id is among Verdicts, or if its nonce is used and it names one of Digests.
	Verdicts []string
	Digests  []common.Hash
	// Failed is set if what the transaction was for did not happen.
	Failed bool
	// Unread is set if its effects could not be read. All that was reserved under its nonces is then taken to have left.
	Unread bool
	// SharesTransaction is set if it carried several signatures of the operator's, or one through another's contract. Its author could
	// then make one pass for another, so no less than was reserved under its nonces is taken to have left, fees apart.
	SharesTransaction bool
	// MayWrapRequest is set if it is a key's call to itself that no verdict names, and whose calls were not read.
	// A delegate may then have carried out any request that was reserved for its nonce.
	MayWrapRequest bool
}

// settlement is what the ledger knew beforehand of the signatures that one transaction used.
type settlement struct {
	// carriedOut has a list for each request that was carried out, with all the verdicts on that request.
	carriedOut [][]*Authorisation
	// reserved is all that was reserved under the transaction's nonces.
	reserved []Hold
	// unloggedByDigest is the unlogged cost of the signatures that those reservations name in Terms.Unlogged.
	unloggedByDigest []Hold
	// unloggedUnidentified is the unlogged part of the reservations that the transaction may have carried out with no known verdict.
	unloggedUnidentified []Hold
}

// Mine puts what really left in the place of the reservations whose nonces a transaction used.
// Any other reservation stays: a failed attempt to submit a signature frees nothing.
func (l *Ledger) Mine(outcome Outcome) {
	entry, isRepeat := l.openEntry(outcome.ChainID, outcome.Block.Number, outcome.Name)
	if isRepeat {
		return
	}
	var settled settlement
	for _, nonce := range outcome.Nonces {
		if r := l.reservation(nonceReservationKey(outcome.ChainID, nonce)); r != nil {
			l.settleReservation(entry, r, outcome, &settled)
		}
	}
	for _, verdictID := range outcome.Verdicts {
		if a := l.Authorisation(verdictID); a != nil {
			settled.carriedOut = append(settled.carriedOut, []*Authorisation{a})
		}
	}
	state := Mined
	if outcome.Failed {
		state = Reverted
	}
	for _, a := range slices.Concat(settled.carriedOut...) {
		l.setState(entry, a, state, &outcome.MinedTx)
	}
	l.spendAll(entry, outcome.cost(settled))
	l.closeEntry(entry)
}

// settleReservation ends a reservation whose nonce was used, and adds what it held to the settlement.
// Its members that were not carried out have lost their nonce to a rival.
func (l *Ledger) settleReservation(entry *journalEntry, r *Reservation, outcome Outcome, settled *settlement) {
	l.keepAllowances(entry, r, outcome.Block.Number)
	var carriedOut []*Authorisation
	for _, member := range l.endReservation(entry, r) {
		if outcome.carriesOut(member) {
			carriedOut = append(carriedOut, member)
		} else if !member.isInBlock() {
			l.setState(entry, member, Replaced, &outcome.MinedTx)
		}
	}
	settled.carriedOut = append(settled.carriedOut, carriedOut)
	settled.reserved = sum(settled.reserved, asSpent(r.Holds))
	settled.unloggedByDigest = sum(settled.unloggedByDigest, outcome.unloggedOfReservation(r))
	holds := r.Holds
	if outcome.MayWrapRequest {
		holds = withCoinUnlogged(holds)
	}
	if len(carriedOut) == 0 && (outcome.SharesTransaction || outcome.MayWrapRequest) {
		settled.unloggedUnidentified = sum(settled.unloggedUnidentified, asSpent(unloggedPart(holds)))
	}
}

func (o Outcome) carriesOut(a *Authorisation) bool {
	return slices.Contains(o.Verdicts, a.ID) || o.namesWhole(a)
}

// namesWhole reports whether the transaction has all of an authorisation's request, and not only one call of its batch.
func (o Outcome) namesWhole(a *Authorisation) bool {
	return slices.ContainsFunc(o.Digests, a.IsWhole)
}

// cost returns what the transaction counts as having spent: what was seen to leave, and more wherever that may not be all.
func (o Outcome) cost(settled settlement) []Hold {
	spent := asSpent(o.Spent)
	if !o.Failed {
		// No receipt shows the unlogged part of a request, so one that succeeded is taken to have paid it.
		byVerdict := sum(o.unloggedOfRequests(settled.carriedOut), settled.unloggedUnidentified)
		expected := larger(byVerdict, settled.unloggedByDigest)
		seen := asSpent(unloggedPart(o.Spent))
		spent = sum(spent, shortfall(expected, seen))
	}
	switch {
	case o.Unread:
		return larger(spent, settled.reserved)
	case o.SharesTransaction:
		return larger(spent, withoutFees(settled.reserved))
	default:
		return spent
	}
}

// unloggedOfReservation returns what a reservation knows that the signature which used its nonce must have cost.
func (o Outcome) unloggedOfReservation(r *Reservation) []Hold {
	var holds []Hold
	for _, digest := range o.Digests {
		holds = larger(holds, r.Unlogged[digest])
	}
	return holds
}

// unloggedOfRequests adds up the requests that a transaction carried out, and counts each once however many verdicts it has.
func (o Outcome) unloggedOfRequests(requests [][]*Authorisation) []Hold {
	var all []Hold
	isCounted := map[string]bool{}
	for _, verdicts := range requests {
		// A request is listed again if it has several nonces, or is also among the outcome's Verdicts.
		isListedAgain := false
		var holds []Hold
		for _, a := range verdicts {
			isListedAgain = isListedAgain || isCounted[a.ID]
			isCounted[a.ID] = true
			holds = larger(holds, o.unloggedOfAuthorisation(a))
		}
		if isListedAgain {
			all = larger(all, holds)
		} else {
			all = sum(all, holds)
		}
	}
	return all
}

// unloggedOfAuthorisation returns what an authorisation that is carried out whole must have cost, whatever the receipt shows.
func (o Outcome) unloggedOfAuthorisation(a *Authorisation) []Hold {
	if !o.namesWhole(a) {
		return nil
	}
	var holds []Hold
	for _, stake := range a.Stakes {
		holds = sum(holds, unloggedPart(stake.Holds))
	}
	return asSpent(holds)
}

// shortfall returns the part of the expected unlogged outflows that was not seen to leave.
//
// Only like is set against like. A logged outflow makes up for nothing, and coin that left the
// balance does not make up for a payout from a position, since either may be another signature's.
func shortfall(expected, seen []Hold) []Hold {
	var (
		holds []Hold
		zero  verdict.Amount
	)
	for _, hold := range expected {
		var match Hold
		if i := slices.IndexFunc(seen, hold.IsSameLine); i >= 0 {
			match = seen[i]
		}
		paidOut := hold.PaidOut.Minus(match.PaidOut).Max(zero)
		fromBalance := hold.fromBalance().Minus(match.fromBalance()).Max(zero)
		unseen := paidOut.Plus(fromBalance)
		holds = append(holds, Hold{Budget: hold.Budget, Kind: hold.Kind, Amount: unseen, Recovered: hold.recoveredOf(unseen)})
	}
	return holds
}
