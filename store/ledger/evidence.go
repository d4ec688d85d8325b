package ledger

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Evidence is what one block says about some reservations.
type Evidence struct {
	ChainID uint64
	Block   uint64
	Time    time.Time // of the block
	// Past marks a block that is known to be over a Day old. What was used by then no longer counts.
	Past bool

	Reservations [][]byte // the keys of those that were asked about
	Answers      chain.UseAnswers
	Allowances   map[string]verdict.Amount // what the spender of each standing reservation can still take, by its key
	// Trusted are the spenders that the operator has come to trust. What they take counts when they take it.
	Trusted []common.Address

	// Unseen are the keys that have sent something since the block, which no watcher has seen.
	Unseen []common.Address
	// WatchedSince has the accounts whose outflows have all been booked, from after the given block up to and with this one.
	WatchedSince map[common.Address]uint64
	// CoinSeenSince is the block after which that takes in all of the coin, and not only what balances show.
	CoinSeenSince uint64
}

// Observe ends the reservations that a block shows to be dead.
//
// One that is untouched lapses. One that may have been used ends only if the block watcher has booked all that
// left meanwhile. Otherwise it is taken to have been used to the full, and counts for a Day more.
func (l *Ledger) Observe(evidence Evidence) {
	e, _ := l.openEntry(evidence.ChainID, evidence.Block, "evidence "+timeKey(l.now))
	for _, key := range evidence.Reservations {
		r := l.reservation(string(key))
		switch {
		case r == nil:
		case r.isUnbound() && slices.Contains(evidence.Unseen, r.Account): // that may be its transaction
			l.noteWaiting(r)
		case r.isUnbound() && l.now.After(r.Deadline.Add(Day)) && !r.hasExpired(evidence.Time, l.now):
			l.endAs(e, r, Consumed) // the chain's clock is far behind ours, and even a use would no longer count
		case evidence.Block < r.LastBlock: // the block cannot speak for what came after it
		case r.Standing:
			l.observeAllowance(e, r, evidence)
		default:
			l.observeSignature(e, r, evidence)
		}
	}
	l.closeEntry(e)
}

// noteWaiting remembers that a verdict's expiry no longer says by when its transaction was mined.
func (l *Ledger) noteWaiting(r *Reservation) {
	if !r.Waited && r.CountsUntil.IsZero() {
		r.Waited = true
		l.replace(string(r.Key), r)
	}
}

func (l *Ledger) observeSignature(e *entry, r *Reservation, evidence Evidence) {
	use := evidence.Answers.Use(r.Checks)
	expired := r.hasExpired(evidence.Time, l.now)
	if expired && slices.ContainsFunc(r.Checks, func(check chain.UseCheck) bool { return check.Resets }) {
		use.Untouched = false
	}
	switch {
	case !use.Finished && evidence.Past: // which says nothing of the time since
	case !use.Finished && !expired && use.Untouched:
		l.reopen(r)
	case !use.Finished && !expired && r.CountsUntil.IsZero():
	case use.Untouched:
		l.endAs(e, r, Lapsed)
	case l.wasWatched(r, evidence):
		l.endWatched(e, r, evidence)
	default:
		l.presumeUsed(e, r, evidence)
	}
}

// hasExpired reports whether a block comes after the deadline. A signature's deadline is
// the chain's to enforce. A verdict's is by our clock, so there both clocks must have passed it.
func (r *Reservation) hasExpired(blockTime, now time.Time) bool {
	if r.Deadline.IsZero() || !blockTime.After(r.Deadline) {
		return false
	}
	return !r.isUnbound() || now.After(r.Deadline)
}

// reopen takes back a presumption, after a reorganisation that no watcher reported.
func (l *Ledger) reopen(r *Reservation) {
	if !r.CountsUntil.IsZero() {
		r.CountsUntil = time.Time{}
		l.replace(string(r.Key), r)
	}
}

// wasWatched reports whether all that could have left under a reservation has been booked.
func (l *Ledger) wasWatched(r *Reservation, evidence Evidence) bool {
	accounts := []common.Address{r.Account}
	for _, hold := range r.Holds {
		accounts = append(accounts, hold.Account)
	}
	for _, account := range accounts {
		since, watched := evidence.WatchedSince[account]
		if !watched || r.FirstBlock == 0 || since > r.FirstBlock || l.lastGap(r.ChainID, account) > r.FirstBlock {
			return false
		}
	}
	return true
}

// endWatched ends a reservation whose outflows, if there were any, have been booked from their receipts.
func (l *Ledger) endWatched(e *entry, r *Reservation, evidence Evidence) {
	if r.Recognisable { // and Mine has not met it, so it was not used
		l.endAs(e, r, Lapsed)
		return
	}
	unseen := unlogged(r.Holds)
	if r.OwnFundsOnly && evidence.CoinSeenSince <= r.FirstBlock {
		unseen = slices.DeleteFunc(unseen, func(hold Hold) bool {
			return hold.Asset == verdict.Native && l.lastCoinGap(r.ChainID, hold.Account) <= r.FirstBlock
		})
	}
	// Mine has not met the use of this nonce, so it cannot be known to have booked what followed from that.
	if r.Nonce != nil && (r.Nonce.Kind == chain.OperationNonce || r.Nonce.Kind == chain.SafeNonce) {
		unseen = r.Holds
	}
	l.spendAll(e, asSpent(unseen))
	l.keepAllowances(r, evidence.Block)
	l.endAs(e, r, Consumed)
}

// presumeUsed lets a reservation stand in for what may have left, until a Day after the last moment at which it could have.
func (l *Ledger) presumeUsed(e *entry, r *Reservation, evidence Evidence) {
	lastUse := l.now
	if evidence.Past {
		lastUse = evidence.Time
	}
	if !r.Waited && !r.Deadline.IsZero() && r.Deadline.Before(lastUse) && r.Deadline.After(r.CreatedAt) {
		lastUse = r.Deadline
	}
	until := lastUse.Add(Day)
	if !r.CountsUntil.IsZero() && r.CountsUntil.Before(until) {
		until = r.CountsUntil
	}
	if l.now.After(until) {
		l.keepAllowances(r, evidence.Block)
		l.endAs(e, r, Consumed)
		return
	}
	if until.Equal(r.CountsUntil) {
		return
	}
	r.CountsUntil, r.LastBlock = until, evidence.Block
	l.replace(string(r.Key), r)
	for member := range l.members(string(r.Key)) {
		if member.State == Authorised {
			l.conclude(e, member, Consumed, nil)
		}
	}
}

// endAs ends a reservation, and gives a state to those of its authorisations of which nothing better is known.
func (l *Ledger) endAs(e *entry, r *Reservation, state State) {
	for _, member := range l.end(e, r) {
		if member.State == Authorised || member.State == Consumed {
			l.conclude(e, member, state, nil)
		}
	}
}

// observeAllowance follows an allowance down. What the spender took is booked by the block watcher.
// Without one, the reservation stands in for that for a Day.
func (l *Ledger) observeAllowance(e *entry, r *Reservation, evidence Evidence) {
	left, answered := evidence.Allowances[string(r.Key)]
	hold, watched := r.Holds[0], l.wasWatched(r, evidence)
	switch {
	case slices.Contains(evidence.Trusted, hold.Party):
		l.end(e, r)
	case !answered:
	case left.Sign() == 0 && watched:
		l.end(e, r)
	case left.Sign() == 0:
		l.presumeUsed(e, r, evidence)
	case left.Cmp(hold.Amount) < 0 && watched:
		l.lowerAllowance(e, r, left)
	case left.Cmp(hold.Amount) < 0 && r.Fall == nil:
		r.Fall = &Fall{To: left, At: l.now}
		l.replace(string(r.Key), r)
	case left.Cmp(hold.Amount) < 0 && l.now.Sub(r.Fall.At) > Day:
		l.lowerAllowance(e, r, left.Max(r.Fall.To))
	default:
		l.reopen(r)
	}
}
