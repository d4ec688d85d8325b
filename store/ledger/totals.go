package ledger

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Day is how long what has left counts against its budget.
const Day = 24 * time.Hour

// total is the running sum of a budget's holds of one kind and party.
// Usage reads totals and not the holds, so that a request costs the same however many came before it.
type total struct {
	Kind     HoldKind       `json:"kind,omitempty"`
	Party    common.Address `json:"party,omitzero"`
	Spent    verdict.Amount `json:"spent"`
	Reserved verdict.Amount `json:"reserved"`
	// These are the parts of Spent and Reserved that are no loss.
	SpentRecovered    verdict.Amount `json:"spentRecovered,omitzero"`
	ReservedRecovered verdict.Amount `json:"reservedRecovered,omitzero"`
}

func spentTotal(hold Hold) total { return total{Spent: hold.Amount, SpentRecovered: hold.Recovered} }

func reservedTotal(hold Hold) total {
	return total{Reserved: hold.Amount, ReservedRecovered: hold.Recovered}
}

func (t total) negated() total {
	return total{
		Spent: t.Spent.Neg(), SpentRecovered: t.SpentRecovered.Neg(),
		Reserved: t.Reserved.Neg(), ReservedRecovered: t.ReservedRecovered.Neg(),
	}
}

func (t *total) add(change total) {
	t.Spent = t.Spent.Plus(change.Spent)
	t.Reserved = t.Reserved.Plus(change.Reserved)
	t.SpentRecovered = t.SpentRecovered.Plus(change.SpentRecovered)
	t.ReservedRecovered = t.ReservedRecovered.Plus(change.ReservedRecovered)
}

func (t total) isZero() bool {
	return t.Spent.Sign() == 0 && t.Reserved.Sign() == 0
}

// addToTotal adds the amounts of a change, which may be negative, to the total that a hold belongs to.
func (l *Ledger) addToTotal(hold Hold, change total) {
	key := totalKey(hold)
	line := total{Kind: hold.Kind, Party: hold.Party}
	l.get(key, &line)
	line.add(change)
	if line.isZero() {
		l.delete(key)
	} else {
		l.put(key, &line)
	}
}

// spend counts a hold as having left, until a time. It returns the key with which unspend takes that back.
func (l *Ledger) spend(hold Hold, until time.Time, name string) Key {
	key := spentKey(hold.Budget, until, name)
	l.put(key, &hold)
	l.addToTotal(hold, spentTotal(hold))
	return key
}

// unspend stops counting a spent hold. It does nothing for a key that is gone.
func (l *Ledger) unspend(key Key) {
	var hold Hold
	if l.get(key, &hold) {
		l.addToTotal(hold, spentTotal(hold).negated())
		l.delete(key)
	}
}

// SpentSince returns the part of a budget's spending that was booked from a time on, and still counts.
func (l *Ledger) SpentSince(budget Budget, since time.Time) verdict.Amount {
	l.forgetOldSpending(budget)
	countsFor := Day
	if budget.Dollars == Weekly {
		countsFor = Week
	}
	var spent verdict.Amount
	for key := range l.keysFrom(spentPrefix(budget), spentKey(budget, since.Add(countsFor), "")) {
		var hold Hold
		if l.get(key, &hold) && hold.Kind == Outflow {
			spent = spent.Plus(hold.Amount)
		}
	}
	return spent
}

// ReservedPulls returns what requests can still take from a budget through a spender's reserved allowances.
func (l *Ledger) ReservedPulls(budget Budget, spender common.Address) verdict.Amount {
	var line total
	l.get(totalKey(Hold{Budget: budget, Kind: Pull, Party: spender}), &line)
	return line.Reserved
}

// forgetOldSpending drops what has stopped counting. No timer does this: it happens whenever a budget is read or spent from.
func (l *Ledger) forgetOldSpending(budget Budget) {
	firstThatCounts := spentKey(budget, l.now, "")
	for key := range l.keys(spentPrefix(budget)) {
		if key >= firstThatCounts {
			return
		}
		l.unspend(key)
	}
}
