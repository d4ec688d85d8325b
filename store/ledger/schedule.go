package ledger

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// A look is one round of asking the chain about a reservation. Package lookout does the asking, and gives
// the answers to Observe. The pause between looks grows with the age of the reservation, within these bounds.
const (
	// minPauseAfterDeadline is short, because a reservation can probably be freed as soon as its deadline has passed.
	minPauseAfterDeadline = time.Second
	// minPause gives the block watcher time to end most reservations before anybody has to ask.
	minPause = 30 * time.Second
	maxPause = 10 * time.Minute
)

// nextLook returns when the chain may next have something to say about a reservation.
func (l *Ledger) nextLook(r *Reservation) time.Time {
	deadlineIsAhead := r.Deadline.After(l.now)
	if r.IsUnbound() && deadlineIsAhead {
		return r.Deadline
	}
	pause := max(l.now.Sub(r.CreatedAt), minPause)
	if !r.Deadline.IsZero() && !deadlineIsAhead {
		pause = max(l.now.Sub(r.Deadline), minPauseAfterDeadline)
	}
	next := l.now.Add(min(pause, maxPause))
	for _, possibleEnd := range []time.Time{r.Deadline, r.CountsUntil} {
		if possibleEnd.After(l.now) && possibleEnd.Before(next) {
			next = possibleEnd
		}
	}
	return next
}

// ScheduleNextLook is called after a look at a reservation. It does nothing if that look ended it.
func (l *Ledger) ScheduleNextLook(key Key) {
	if r := l.reservation(key); r != nil {
		r.LookAt = l.nextLook(r)
		l.putReservation(r)
	}
}

// Due returns up to limit of a chain's reservations whose time for a look has come.
func (l *Ledger) Due(chainID uint64, limit int) []*Reservation {
	return l.scheduledReservations(l.dueScheduleKeys(chainID), limit)
}

// dueScheduleKeys yields the keys of a chain's schedule whose time has come.
func (l *Ledger) dueScheduleKeys(chainID uint64) iter.Seq[Key] {
	prefix := chainSchedulePrefix(chainID)
	now := timePart(l.now)
	return func(yield func(Key) bool) {
		for resumeAt := prefix; resumeAt != ""; {
			keys := l.keysFrom(prefix, resumeAt)
			resumeAt = ""
			for key := range keys {
				accountPrefix, lookAt, _ := splitScheduleKey(key)
				if lookAt > now {
					// The rest of this account's looks are later still, so skip past them to the next account.
					resumeAt = accountPrefix.followedBy("\xff")
					break
				}
				if !yield(key) {
					return
				}
			}
		}
	}
}

// HasOverdueUnbound reports whether an account has an unbound reservation whose look is long overdue, as when only commands are run.
// If its transaction was mined unseen, that counts for a Day from the look, which should therefore not be put off.
func (l *Ledger) HasOverdueUnbound(chainID uint64, account common.Address) bool {
	longAgo := timePart(l.now.Add(-time.Minute))
	for key := range l.keys(accountSchedulePrefix(chainID, account)) {
		_, lookAt, reservationKey := splitScheduleKey(key)
		if lookAt > longAgo {
			return false
		}
		r := l.reservation(reservationKey)
		if r != nil && r.IsUnbound() && !r.IsPresumedUsed() {
			return true
		}
	}
	return false
}

// Endable returns those of an account's first reservations that a block could end now, whether or not they are due.
// It examines no more than limit.
func (l *Ledger) Endable(chainID uint64, account common.Address, limit int) []*Reservation {
	return slices.DeleteFunc(l.accountReservations(chainID, account, limit), func(r *Reservation) bool {
		return r.IsUnbound() && !r.AllSent && l.now.Before(r.Deadline)
	})
}

// Unbound yields an account's authorisations that name no nonce and are still reserved.
// They come in the order in which their reservations can lapse. The transaction of an expired one may be waiting to be mined.
func (l *Ledger) Unbound(chainID uint64, account common.Address) iter.Seq[*Authorisation] {
	var reservations []*Reservation
	unboundPrefix := string(unboundReservationKey(chainID, ""))
	for key := range l.keys(accountSchedulePrefix(chainID, account)) {
		_, _, reservationKey := splitScheduleKey(key)
		if !strings.HasPrefix(string(reservationKey), unboundPrefix) {
			// An account can have thousands of others, which are not worth decoding.
			continue
		}
		r := l.reservation(reservationKey)
		if r != nil {
			reservations = append(reservations, r)
		}
	}
	slices.SortStableFunc(reservations, func(a, b *Reservation) int { return a.Deadline.Compare(b.Deadline) })
	return func(yield func(*Authorisation) bool) {
		for _, r := range reservations {
			for member := range l.members(r.Key) {
				if !yield(member) {
					return
				}
			}
		}
	}
}

// accountReservations returns up to limit of an account's reservations, in the order of their next looks.
func (l *Ledger) accountReservations(chainID uint64, account common.Address, limit int) []*Reservation {
	return l.scheduledReservations(l.keys(accountSchedulePrefix(chainID, account)), limit)
}

// scheduledReservations returns up to limit of the reservations that keys of the schedule point to.
func (l *Ledger) scheduledReservations(scheduleKeys iter.Seq[Key], limit int) []*Reservation {
	var reservations []*Reservation
	for key := range scheduleKeys {
		if len(reservations) == limit {
			break
		}
		_, _, reservationKey := splitScheduleKey(key)
		if r := l.reservation(reservationKey); r != nil {
			reservations = append(reservations, r)
		}
	}
	return reservations
}
