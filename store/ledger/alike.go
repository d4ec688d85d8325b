package ledger

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// A transaction does not say which verdict it uses, if several that name no nonce allow it. The ledger never relies on a guess:
// what it counts afterwards is enough whichever of them the wallet meant.
//
//   - The transaction counts as the worst of them.
//   - If they are all on one request, and it is all of that, any can do another's work. One reservation goes, and each
//     of the others becomes the worst of them.
//   - Otherwise none goes, and each stays until it lapses.

// Match is a verdict that names no nonce, and under which a transaction may have been sent.
type Match struct {
	VerdictID string
	// Digest is the transaction's digest that the verdict may allow.
	Digest common.Hash
	// WatchedSince is the block after which the block watcher has followed the verdict's wallet without a gap, or nil.
	WatchedSince *uint64
}

// reservedMatch is a Match with its records.
type reservedMatch struct {
	authorisation *Authorisation
	reservation   *Reservation
	digest        common.Hash
}

// reservedMatches returns the matches whose reservations may be a sending's, in the order in which they lapse.
func (l *Ledger) reservedMatches(sending Sending) []reservedMatch {
	var matches []reservedMatch
	for _, match := range sending.Matches {
		a := l.Authorisation(match.VerdictID)
		r := l.reservation(unboundReservationKey(sending.ChainID, match.VerdictID))
		if a == nil || r == nil {
			continue
		}
		// A use is presumed only at a block after which nothing of the account's waits, so no later transaction is that use.
		// That block may be gone, though. So a reservation that the watcher can still let lapse remains a match.
		canLapse := match.WatchedSince != nil && max(*match.WatchedSince, l.lastGap(r.ChainID, r.Account)) <= r.FirstBlock
		endedEarlier := r.IsPresumedUsed() && r.LastBlock < sending.Block && !canLapse
		if !endedEarlier || a.ID == sending.VerdictID {
			matches = append(matches, reservedMatch{authorisation: a, reservation: r, digest: match.Digest})
		}
	}
	slices.SortStableFunc(matches, func(a, b reservedMatch) int { return a.reservation.Deadline.Compare(b.reservation.Deadline) })
	return matches
}

// countAsSent counts a sending at no less than it costs if it is a match's transaction.
func (l *Ledger) countAsSent(sending Sending, match reservedMatch) {
	r := match.reservation
	if !match.authorisation.isUsedUpBy(match.digest) {
		// Nobody can say which call of a batch has its unlogged part, so that counts when the reservation ends.
		r.Recognisable = false
		l.putReservation(r)
		return
	}
	terms := sending.termsWith(r.Holds)
	terms.TieToDigest(match.digest)
	l.reserveSent(sending, terms)
}

// canStandIn reports whether each of the other matches could do an authorisation's work, once a transaction has used that.
// One call of several would leave its batch half used, and so unlike any other.
func canStandIn(matches []reservedMatch, a *Authorisation, digest common.Hash) bool {
	for _, match := range matches {
		isOnSameRequest := slices.Equal(match.authorisation.Digests, a.Digests)
		if match.authorisation.ID != a.ID && (!a.isUsedUpBy(digest) || !isOnSameRequest) {
			return false
		}
	}
	return true
}

// passOn lets each of the other matches stand in for any of them, because a transaction is about to take the reservation of one.
// Only the earliest deadline is no longer needed, so the match that has it gets that of the reservation which is taken.
func (l *Ledger) passOn(taken *Reservation, matches []reservedMatch) {
	worst := *taken
	var others []*Reservation
	for _, match := range matches {
		if match.reservation.Key != taken.Key {
			worst.standInFor(match.reservation)
			others = append(others, match.reservation)
		}
	}
	for i, other := range others {
		other.standInFor(&worst)
		if i == 0 {
			other.Deadline = laterDeadline(other.Deadline, taken.Deadline)
			other.LookAt = l.nextLook(other)
		}
		l.putReservation(other)
	}
}

// standsInForLater reports whether an authorisation's reservation has taken on the deadline of a later verdict, which may be unused.
func (l *Ledger) standsInForLater(a *Authorisation, key Key) bool {
	r := l.reservation(key)
	return r != nil && r.IsUnbound() && r.Deadline.After(a.ExpiresAt)
}

// standInFor makes an unbound reservation hold as much as another, and lapse no more readily.
// Verdicts on one request can differ, because no digest covers the fee or the state in which a call was run.
func (r *Reservation) standInFor(other *Reservation) {
	r.Holds = larger(r.Holds, other.Holds)
	r.Recognisable = r.Recognisable && other.Recognisable
	r.OwnFundsOnly = r.OwnFundsOnly && other.OwnFundsOnly
	r.GivesUnlimited = r.GivesUnlimited || other.GivesUnlimited
	// The other's transaction may have been mined already, in a block that no watcher read, or be outstanding.
	r.FirstBlock = min(r.FirstBlock, other.FirstBlock)
	if other.CreatedAt.Before(r.CreatedAt) {
		r.CreatedAt = other.CreatedAt
	}
	if len(r.Checks) > 0 && (len(other.Checks) == 0 || other.Checks[0].Start.Cmp(r.Checks[0].Start) < 0) {
		r.Checks = other.Checks
	}
	// The next look decides anew whether it may have been used, and by when.
	r.CountsUntil = time.Time{}
}
