package ledger

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// The chain is asked about a reservation less often as it gets older.
const (
	shortestPause = time.Second
	firstPause    = 30 * time.Second // by when the block watcher has ended most of them
	longestPause  = 10 * time.Minute
)

// nextLook returns when the chain may next have something to say about a reservation.
func (l *Ledger) nextLook(r *Reservation) time.Time {
	deadlineIsAhead := r.Deadline.After(l.now)
	if r.isUnbound() && deadlineIsAhead {
		return r.Deadline
	}
	pause := max(l.now.Sub(r.CreatedAt), firstPause)
	if !r.Deadline.IsZero() && !deadlineIsAhead {
		pause = max(l.now.Sub(r.Deadline), shortestPause)
	}
	times := []time.Time{l.now.Add(min(pause, longestPause))}
	for _, moment := range []time.Time{r.Deadline, r.CountsUntil} {
		if moment.After(l.now) {
			times = append(times, moment)
		}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

// Postpone sets the next look at a reservation that is still there after one.
func (l *Ledger) Postpone(key []byte) {
	if r := l.reservation(string(key)); r != nil {
		r.LookAt = l.nextLook(r)
		l.replace(string(key), r)
	}
}

// reservations returns up to limit of an account's reservations, those that are soonest to be looked at first.
func (l *Ledger) reservations(chainID uint64, account common.Address, limit int) []*Reservation {
	var list []*Reservation
	prefix := looksTable + numberKey(chainID) + string(account[:])
	for key := range l.keys(prefix) {
		if len(list) == limit {
			break
		}
		if r := l.reservation(key[len(prefix)+numberKeySize:]); r != nil {
			list = append(list, r)
		}
	}
	return list
}

// Endable returns those of an account's first reservations that a block could end now.
func (l *Ledger) Endable(chainID uint64, account common.Address, limit int) []*Reservation {
	return slices.DeleteFunc(l.reservations(chainID, account, limit), func(r *Reservation) bool {
		return r.isUnbound() && l.now.Before(r.Deadline)
	})
}

// Due returns up to limit of a chain's reservations whose time for a look has come.
func (l *Ledger) Due(chainID uint64, limit int) []*Reservation {
	var list []*Reservation
	prefix := looksTable + numberKey(chainID)
	accountEnd := len(prefix) + common.AddressLength
	for next := prefix; next != ""; {
		first := next
		next = ""
		for key := range l.keysFrom(prefix, first) {
			if len(list) == limit {
				return list
			}
			if key[accountEnd:] > timeKey(l.now)+"\xff" {
				next = key[:accountEnd] + "\xff" // the rest of this account's are later still
				break
			}
			if r := l.reservation(key[accountEnd+numberKeySize:]); r != nil {
				list = append(list, r)
			}
		}
	}
	return list
}

// Largest returns the verdict that has the most reserved of a budget, or "". It looks only at the account's first reservations.
func (l *Ledger) Largest(budget Budget) string {
	const mostExamined = 100
	var (
		largest *Reservation
		most    verdict.Amount
	)
	for _, r := range l.reservations(budget.ChainID, budget.Account, mostExamined) {
		for _, hold := range r.Holds {
			if hold.Budget == budget && !r.Standing && hold.Amount.Cmp(most) > 0 {
				largest, most = r, hold.Amount
			}
		}
	}
	if largest == nil {
		return ""
	}
	for member := range l.members(string(largest.Key)) {
		return member.ID
	}
	return ""
}
