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
	Carrier
	Name string // tells it apart from all else in its block, so that a repeat counts nothing

	Spent  []Hold        // what really left, fees included
	Nonces []chain.Nonce // that it used or cancelled

	// An authorisation was carried out if it is among Verdicts, or its nonce is used and it names one of Digests.
	Verdicts []string
	Digests  []common.Hash
	Failed   bool // what it was for did not happen
	// Unread is set if its effects could not be read. All that was reserved under its nonces is then taken to have left.
	Unread bool
	// Tangled is set if it carried several signatures of the operator's, or one through another's contract. Its author could
	// then make one pass for another, so no less than was reserved under its nonces is taken to have left, fees apart.
	Tangled bool
}

// Mine puts what really left in the place of the reservations whose nonces a transaction used.
// Any other stays: a failed attempt to submit a signature frees nothing.
func (l *Ledger) Mine(o Outcome) {
	e, isRepeat := l.openEntry(o.ChainID, o.Block.Number, o.Name)
	if isRepeat {
		return
	}
	spent := asSpent(o.Spent)
	var carried [][]*Authorisation    // those in one list are verdicts on the same thing
	var reserved, unidentified []Hold // under its nonces, and the unlogged part of that where no verdict is known to be used
	var named []Hold                  // the unlogged part of the signatures that the reservations themselves name
	for _, nonce := range o.Nonces {
		r := l.reservation(nonceKey(o.ChainID, nonce))
		if r == nil {
			continue
		}
		reserved = sum(reserved, asSpent(r.Holds))
		named = sum(named, o.unloggedUnder(r))
		l.keepAllowances(r, o.Block.Number)
		var same []*Authorisation
		for _, member := range l.end(e, r) {
			if o.carries(member) {
				same = append(same, member)
			} else if member.State != Mined && member.State != Reverted {
				l.conclude(e, member, Replaced, &o.Carrier)
			}
		}
		carried = append(carried, same)
		if o.Tangled && len(same) == 0 {
			unidentified = sum(unidentified, asSpent(unlogged(r.Holds)))
		}
	}
	for _, id := range o.Verdicts {
		if a := l.Authorisation(id); a != nil {
			carried = append(carried, []*Authorisation{a})
		}
	}
	state := Reverted
	if !o.Failed {
		expected := larger(sum(o.unloggedOfAll(carried), unidentified), named)
		found := asSpent(unlogged(o.Spent))
		state, spent = Mined, sum(spent, missing(expected, found))
	}
	switch {
	case o.Unread:
		spent = larger(spent, reserved)
	case o.Tangled:
		spent = larger(spent, slices.DeleteFunc(reserved, func(hold Hold) bool { return hold.Fees }))
	}
	for _, a := range slices.Concat(carried...) {
		l.conclude(e, a, state, &o.Carrier)
	}
	l.spendAll(e, spent)
	l.closeEntry(e)
}

// missing returns what was to leave unlogged, and was not found to. Only like is set against like: a logged outflow
// stands in for nothing, and coin that left the balance for no payout, since either may be another signature's.
func missing(expected, found []Hold) []Hold {
	var holds []Hold
	for _, hold := range expected {
		var seen Hold
		i := slices.IndexFunc(found, hold.sameLine)
		if i >= 0 {
			seen = found[i]
		}
		paidOut := hold.PaidOut.Minus(seen.PaidOut).Max(verdict.Amount{})
		fromBalance := hold.Amount.Minus(hold.PaidOut).Minus(seen.Amount.Minus(seen.PaidOut)).Max(verdict.Amount{})
		holds = append(holds, Hold{Budget: hold.Budget, Amount: paidOut.Plus(fromBalance)})
	}
	return holds
}

func (o Outcome) carries(a *Authorisation) bool {
	return slices.Contains(o.Verdicts, a.ID) || slices.ContainsFunc(a.Digests, func(digest common.Hash) bool {
		return slices.Contains(o.Digests, digest)
	})
}

// unloggedUnder returns what a reservation knows that the signature which used its nonce must have cost.
func (o Outcome) unloggedUnder(r *Reservation) []Hold {
	var holds []Hold
	for _, digest := range o.Digests {
		holds = larger(holds, r.Unlogged[digest])
	}
	return holds
}

// unloggedOfAll adds up the things that a transaction carried out, and counts each once however many verdicts it has.
func (o Outcome) unloggedOfAll(carried [][]*Authorisation) []Hold {
	var total []Hold
	isCounted := map[string]bool{}
	for _, same := range carried {
		var holds []Hold
		join := sum
		for _, a := range same {
			if isCounted[a.ID] {
				join = larger
			}
			holds, isCounted[a.ID] = larger(holds, o.unloggedOf(a)), true
		}
		total = join(total, holds)
	}
	return total
}

// unloggedOf returns what an authorisation that is carried out whole must have cost, whatever the receipt shows.
func (o Outcome) unloggedOf(a *Authorisation) []Hold {
	isWhole := slices.ContainsFunc(a.Digests, func(digest common.Hash) bool { return slices.Contains(o.Digests, digest) })
	if !isWhole {
		return nil
	}
	var holds []Hold
	for _, stake := range a.Stakes {
		holds = sum(holds, unlogged(stake.Holds))
	}
	return asSpent(holds)
}
