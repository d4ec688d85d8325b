package ledger

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// ReservedAllowance is an allowance in one reservation.
type ReservedAllowance struct {
	Hold
	// IsSettled is set if the signature that gives it can no longer be used, so that it has been given or never will be.
	IsSettled bool
	// IsUnbound is set if that is a transaction which is reserved under no nonce.
	IsUnbound bool
	// MayBeUnlimited is set if its amount may be only the balance.
	MayBeUnlimited bool
	// ReservedAt is when the reservation was made.
	ReservedAt time.Time
	// VerdictIDs has the members of the reservation.
	VerdictIDs []string
}

// Allowances returns what is reserved of a budget as allowances for a spender. It looks only at the account's first reservations.
func (l *Ledger) Allowances(budget Budget, spender common.Address) []ReservedAllowance {
	const maxExamined = 2000
	var allowances []ReservedAllowance
	for _, r := range l.accountReservations(budget.ChainID, budget.Account, maxExamined) {
		isSettled := r.Standing || r.IsPresumedUsed() && !r.isAdopted()
		for _, hold := range r.Holds {
			if hold.Kind != Allowance || hold.Budget != budget || hold.Party != spender {
				continue
			}
			allowance := ReservedAllowance{
				Hold: hold, IsSettled: isSettled, IsUnbound: r.IsUnbound(), MayBeUnlimited: r.GivesUnlimited, ReservedAt: r.CreatedAt,
			}
			for member := range l.members(r.Key) {
				allowance.VerdictIDs = append(allowance.VerdictIDs, member.ID)
			}
			allowances = append(allowances, allowance)
		}
	}
	return allowances
}

// keepAllowances gives each allowance in a reservation a standing reservation of its own.
// It is called before a reservation that may have been used ends, because an allowance outlives the signature that gave it.
func (l *Ledger) keepAllowances(entry *journalEntry, r *Reservation, block uint64) {
	if r.Standing {
		return
	}
	for _, hold := range r.Holds {
		if hold.Kind != Allowance {
			continue
		}
		terms := Terms{Account: hold.Account, Holds: []Hold{hold}, GivesUnlimited: r.GivesUnlimited}
		for _, other := range r.Holds {
			if other.backs(hold) {
				terms.Holds = append(terms.Holds, other)
			}
		}
		standing := l.newReservation(standingReservationKey(hold), r.ChainID, block, terms)
		standing.Standing = true
		// The spender may have drawn on the allowance at any time since the signature was reserved.
		standing.FirstBlock = r.FirstBlock
		entry.Kept = append(entry.Kept, standing.Holds)
		// It may add to an earlier allowance, or come after that was spent. So both count, until the chain shows how much stands.
		if earlier := l.reservation(standing.Key); earlier != nil {
			standing.Holds = sum(earlier.Holds, standing.Holds)
		}
		l.reserve(standing)
	}
}

// observeAllowance lowers a standing reservation as its allowance falls.
//
// If the block watcher has booked what the spender took, the reservation falls at once.
// Otherwise it falls a Day later, and stands in for what was taken until then.
func (l *Ledger) observeAllowance(entry *journalEntry, r *Reservation, evidence Evidence) {
	hold := r.Holds[0]
	isWatched := l.wasWatched(r, evidence)
	remaining, isAnswered := evidence.Allowances[r.Key]
	if slices.Contains(evidence.Trusted, r.Key) {
		// Trust frees what can still be taken. Nothing else counts what was taken unseen.
		if isAnswered && !isWatched {
			l.spendAll(entry, asTaken(r.holdsFor(hold.Amount.Minus(remaining.Min(hold.Amount)))))
		}
		l.endReservation(entry, r)
		return
	}
	if !isAnswered {
		return
	}
	isGone := remaining.Sign() == 0
	hasFallen := remaining.Cmp(hold.Amount) < 0
	switch {
	case isGone && isWatched:
		l.endReservation(entry, r)
	case isGone:
		l.presumeUsed(entry, r, evidence)
	case hasFallen && isWatched:
		l.lowerAllowance(entry, r, remaining)
	case hasFallen && r.Fall == nil:
		entry.Presumed = append(entry.Presumed, *r)
		r.Fall = &Fall{To: remaining, At: l.now}
		l.putReservation(r)
	case hasFallen && l.now.Sub(r.Fall.At) > Day:
		// Only the fall that was noted is a Day old. What was taken since must go on counting.
		stands := remaining.Max(r.Fall.To)
		l.carryIntoWeek(entry, r.holdsFor(hold.Amount.Minus(stands)), r.Fall.At)
		l.lowerAllowance(entry, r, stands)
	case !hasFallen || r.IsPresumedUsed():
		l.dropPresumption(r)
	}
}

// asTaken returns the holds of a standing reservation as they count once its spender has taken them.
func asTaken(holds []Hold) []Hold {
	var taken []Hold
	for _, hold := range holds {
		taken = append(taken, Hold{Budget: hold.Budget, Amount: hold.Amount, Recovered: hold.Recovered})
	}
	return merged(taken)
}

// lowerAllowance leaves a standing reservation with a smaller amount.
func (l *Ledger) lowerAllowance(entry *journalEntry, r *Reservation, amount verdict.Amount) {
	entry.Ended = append(entry.Ended, endedReservation{Reservation: *r})
	lowered := *r
	lowered.Holds = r.holdsFor(amount)
	lowered.Fall = nil
	lowered.LookAt = l.nextLook(r)
	l.putReservation(&lowered)
}

// holdsFor returns the holds of a standing reservation for a part of its allowance. They are rounded towards the greater loss.
func (r *Reservation) holdsFor(part verdict.Amount) []Hold {
	whole := r.Holds[0].Amount
	holds := slices.Clone(r.Holds)
	for i, hold := range holds {
		holds[i].Amount = hold.Amount.Times(part).OverRoundedUp(whole)
		holds[i].Recovered = hold.Recovered.Times(part).Over(whole)
	}
	return holds
}
