package ledger

import (
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

// release is an amount that counts against a budget until a known time.
type release struct {
	amount verdict.Amount
	until  time.Time
}

// FreedAt returns a whole second by which an amount of a budget will have stopped counting, or the zero time if that is not known.
// It does not count on what can still leave, since that counts for a Day from whenever it does.
func (l *Ledger) FreedAt(budget Budget, amount verdict.Amount) time.Time {
	releases := slices.Concat(l.oldestSpending(budget, amount), l.presumedSpending(budget))
	slices.SortFunc(releases, func(a, b release) int { return a.until.Compare(b.until) })
	var freed verdict.Amount
	for _, next := range releases {
		freed = freed.Plus(next.amount)
		if freed.Cmp(amount) >= 0 {
			return next.until.UTC().Truncate(time.Second).Add(time.Second)
		}
	}
	return time.Time{}
}

// oldestSpending returns the spent holds that stop counting first, until they add up to an amount.
// Any stopped request can ask, and the store's writer waits, so it gives up on a long run of small ones.
func (l *Ledger) oldestSpending(budget Budget, amount verdict.Amount) []release {
	const maxExamined = 500
	var (
		releases []release
		sum      verdict.Amount
		examined int
	)
	for key := range l.keysFrom(spentPrefix(budget), spentKey(budget, l.now, "")) {
		if sum.Cmp(amount) >= 0 || examined == maxExamined {
			break
		}
		examined++
		var hold Hold
		if l.get(key, &hold) && hold.Kind == Outflow {
			releases = append(releases, release{amount: hold.Amount, until: endOfSpent(budget, key)})
			sum = sum.Plus(hold.Amount)
		}
	}
	return releases
}

// presumedSpending returns what stands in for spending that no watcher saw. It looks only at the account's first reservations.
func (l *Ledger) presumedSpending(budget Budget) []release {
	const maxExamined = 100
	var releases []release
	for _, r := range l.accountReservations(budget.ChainID, budget.Account, maxExamined) {
		for _, hold := range r.Holds {
			if r.CountsUntil.After(l.now) && hold.Budget == budget && hold.Kind == Outflow {
				releases = append(releases, release{amount: hold.Amount, until: r.CountsUntil})
			}
		}
	}
	return releases
}
