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
	Hash    common.Hash
	Time    time.Time // the block's timestamp
	// IsHead marks a block that no block watcher has read, and that may yet leave the chain. It becomes a [Witness].
	IsHead bool
	// OverADayOld marks a block that is known to be over a Day old. What was used by then no longer counts.
	OverADayOld bool

	// Reservations has the keys of the reservations that were asked about.
	Reservations []Key
	// Answers has the block's answers to their Checks.
	Answers chain.UseAnswers
	// Allowances has what the spender of each standing reservation can still take.
	Allowances map[Key]verdict.Amount
	// Trusted has the standing reservations whose owner has come to trust their spender. What that takes counts when it takes it.
	Trusted []Key

	// Senders are the accounts that have sent a transaction whose nonce the block has not used.
	Senders []common.Address
	// Orphaned has the unbound reservations whose verdict read a block that is not known to be on the chain.
	// Their account's nonce may have fallen since, so it cannot show them unused.
	Orphaned []Key
	// WithCode are those accounts of unbound reservations that have code in the block.
	WithCode []common.Address
	// WatchedSince has the accounts whose outflows have all been booked, from after the given block up to and with this one.
	WatchedSince map[common.Address]uint64
	// CoinSeenSince is the block after which those bookings take in all of the coin, and not only what balances show.
	CoinSeenSince uint64
}

// Observe ends the reservations that a block shows to be dead.
//
// One that is untouched lapses. One that may have been used ends only if the block watcher has booked all that
// left meanwhile. Otherwise it is presumed to have been used to the full, and counts for a Day more.
func (l *Ledger) Observe(evidence Evidence) {
	entry, _ := l.openEntry(evidence.ChainID, evidence.Block, evidenceName(evidence.Hash)+timePart(l.now))
	for _, key := range evidence.Reservations {
		if r := l.reservation(key); r != nil {
			l.observeReservation(entry, r, evidence)
		}
	}
	if evidence.IsHead && !entry.isEmpty() {
		l.put(witnessKey(evidence.ChainID, verdict.BlockRef{Number: evidence.Block, Hash: evidence.Hash}), l.now)
	}
	l.closeEntry(entry)
}

func (l *Ledger) observeReservation(entry *journalEntry, r *Reservation, evidence Evidence) {
	if r.mayBeWaiting(evidence) || l.mayBeOutstanding(r, evidence) || l.hasCallInFlight(r, evidence.Block) {
		return
	}
	isADayOverdue := l.now.After(r.Deadline.Add(Day))
	if r.IsUnbound() && isADayOverdue && !r.hasExpired(evidence.Time, l.now) {
		// The chain's clock is far behind ours. There is no need to wait for it, since even a use would no longer count today.
		l.carryIntoWeek(entry, asSpent(r.Holds), r.Deadline)
		l.endWithState(entry, r, Consumed)
		return
	}
	if evidence.Block < r.LastBlock {
		// The block cannot speak for what came after it.
		return
	}
	if r.Standing {
		l.observeAllowance(entry, r, evidence)
	} else {
		l.observeSignature(entry, r, evidence)
	}
}

// mayBeWaiting reports whether an unbound reservation's transaction may be among those that come after the block.
//
// That holds even if a watcher has seen something with each of their nonces. A transaction that it has not seen may have
// taken that one's place, and what it has seen is reserved for no more than its run took, which others can make fail.
func (r *Reservation) mayBeWaiting(evidence Evidence) bool {
	return r.IsUnbound() && slices.Contains(evidence.Senders, r.Account)
}

// hasCallInFlight reports whether something that was sent under an unbound reservation's verdict can still be mined after a block.
// A call of a batch is reserved for only its share, and the batch's reservation holds whatever more it can take.
func (l *Ledger) hasCallInFlight(r *Reservation, block uint64) bool {
	if !r.IsUnbound() {
		return false
	}
	for member := range l.members(r.Key) {
		for _, use := range member.Uses {
			call := l.reservation(nonceReservationKey(r.ChainID, use.Nonce))
			if call != nil && (!call.IsPresumedUsed() || call.LastBlock > block) {
				return true
			}
		}
	}
	return false
}

// observeSignature decides on a reservation that is unbound or under a nonce.
// It goes by two things: whether the signature can still be used, and whether anything has moved under it.
func (l *Ledger) observeSignature(entry *journalEntry, r *Reservation, evidence Evidence) {
	use := evidence.Answers.Use(r.Checks)
	isExpired := r.hasExpired(evidence.Time, l.now)
	// An unbound reservation gets here only if its account has sent nothing since the block.
	wasOver := use.Finished || r.IsUnbound() && isExpired
	if evidence.OverADayOld && !wasOver {
		// That the signature was open in an old block says nothing of the time since.
		return
	}
	isStillUsable := !use.Finished && !isExpired
	// Some contracts let their record be cleared after the deadline, so that a used signature looks untouched.
	mayBeCleared := isExpired && slices.ContainsFunc(r.Checks, func(check chain.UseCheck) bool { return check.Resets })
	isUntouched := use.Untouched && !mayBeCleared && !slices.Contains(evidence.Orphaned, r.Key)

	if isStillUsable && (isUntouched || !r.isAdopted()) {
		// It may be partly used, or have been prolonged, but more can still leave. So all of it stays reserved.
		l.dropPresumption(r)
		return
	}
	if isStillUsable && r.IsUnbound() {
		return
	}
	switch {
	case isUntouched:
		l.endWithState(entry, r, Lapsed)
	case l.wasWatched(r, evidence):
		l.endWatched(entry, r, evidence)
	default:
		l.presumeUsed(entry, r, evidence)
	}
}

// hasExpired reports whether a block comes after the deadline. A signature's deadline is the chain's to enforce.
// That of an unbound reservation is its verdict's, which goes by our clock, so there both clocks must have passed it.
// A batch that is all sent allows nothing more, just as if it had expired.
func (r *Reservation) hasExpired(blockTime, now time.Time) bool {
	if r.AllSent {
		return true
	}
	if r.Deadline.IsZero() || !blockTime.After(r.Deadline) {
		return false
	}
	return !r.IsUnbound() || now.After(r.Deadline)
}

// wasWatched reports whether the block watcher has booked all that could have left under a reservation.
func (l *Ledger) wasWatched(r *Reservation, evidence Evidence) bool {
	if r.FirstBlock == 0 {
		return false
	}
	accounts := []common.Address{r.Account}
	for _, hold := range r.Holds {
		accounts = append(accounts, hold.Account)
	}
	for _, account := range accounts {
		since, isWatched := evidence.WatchedSince[account]
		isWatchedFromStart := isWatched && since <= r.FirstBlock
		if !isWatchedFromStart || l.lastGap(r.ChainID, account) > r.FirstBlock {
			return false
		}
	}
	return true
}

// endWatched ends a reservation whose outflows, if there were any, have been booked from their receipts.
func (l *Ledger) endWatched(entry *journalEntry, r *Reservation, evidence Evidence) {
	if r.Recognisable && !l.mayBeUsedUncovered(r) && !l.wasUpgraded(r, evidence) {
		// The watcher would have given a use to Mine, which would have ended the reservation. So there was none.
		l.endWithState(entry, r, Lapsed)
		return
	}
	l.spendAll(entry, asSpent(l.unbookedHolds(r, evidence)))
	l.keepAllowances(entry, r, evidence.Block)
	l.endWithState(entry, r, Consumed)
}

// mayBeUsedUncovered reports whether a reservation is that of a withdrawn verdict that names no nonce.
// Such a verdict covers no transaction, so its reservation never moves to a nonce, and Mine does not meet it.
func (l *Ledger) mayBeUsedUncovered(r *Reservation) bool {
	if !r.IsUnbound() {
		return false
	}
	for member := range l.members(r.Key) {
		if member.State == Superseded || member.State == Revoked {
			return true
		}
	}
	return false
}

// wasUpgraded reports whether an unbound reservation, or a sequence's, was made for a plain key, which has had code since.
// That code can carry out the request in a form that no watcher recognises, such as in a sponsor's transaction.
func (l *Ledger) wasUpgraded(r *Reservation, evidence Evidence) bool {
	// Only a plain key's nonce shows whether a request that names none is unused, so no other has a check.
	isPlainKeys := r.IsUnbound() && len(r.Checks) > 0
	if !isPlainKeys && !r.isSequence() {
		return false
	}
	// Clearing a key's delegate leaves a gap in its coin, and so does a call to itself that was not read.
	return slices.Contains(evidence.WithCode, r.Account) || l.lastCoinGap(r.ChainID, r.Account) > r.FirstBlock
}

// withCoinUnlogged returns holds as they are for an account with code, whose receipts do not show the coin that it pays.
func withCoinUnlogged(holds []Hold) []Hold {
	holds = slices.Clone(holds)
	for i, hold := range holds {
		if hold.Kind == Outflow && hold.Asset == verdict.Native && !hold.Fees {
			holds[i].Unlogged = hold.Amount
		}
	}
	return holds
}

// unbookedHolds returns what could have left under a reservation without the block watcher booking it.
func (l *Ledger) unbookedHolds(r *Reservation, evidence Evidence) []Hold {
	holds := r.Holds
	if l.wasUpgraded(r, evidence) {
		holds = withCoinUnlogged(holds)
	}
	unbooked := unloggedPart(holds)
	tracesShowCoin := r.OwnFundsOnly && evidence.CoinSeenSince <= r.FirstBlock
	if tracesShowCoin {
		unbooked = slices.DeleteFunc(unbooked, func(hold Hold) bool {
			return hold.Asset == verdict.Native && l.lastCoinGap(r.ChainID, hold.Account) <= r.FirstBlock
		})
	}
	hasContractWalletNonce := r.Nonce != nil && (r.Nonce.Kind == chain.OperationNonce || r.Nonce.Kind == chain.SafeNonce)
	if hasContractWalletNonce {
		// Mine has not met the use of this nonce, so it cannot be known to have booked what followed from that.
		return r.Holds
	}
	return unbooked
}

// presumeUsed lets a reservation stand in for what may have left, and ends it once that would no longer count.
func (l *Ledger) presumeUsed(entry *journalEntry, r *Reservation, evidence Evidence) {
	until := l.latestPossibleUse(r, evidence).Add(Day)
	if r.IsPresumedUsed() && r.CountsUntil.Before(until) {
		// An earlier look has already put the use before this one would.
		until = r.CountsUntil
	}
	if l.now.After(until) {
		used := asSpent(r.Holds)
		if r.Standing {
			used = r.Holds
		}
		l.carryIntoWeek(entry, used, until.Add(-Day))
		l.keepAllowances(entry, r, evidence.Block)
		l.endWithState(entry, r, Consumed)
		return
	}
	if until.Equal(r.CountsUntil) {
		return
	}
	entry.Presumed = append(entry.Presumed, *r)
	r.CountsUntil = until
	// What it may have done to a loan is in the chain's state by now.
	r.Holds = slices.DeleteFunc(slices.Clone(r.Holds), isOnLoan)
	r.LastBlock = evidence.Block
	l.putReservation(r)
	for member := range l.members(r.Key) {
		if member.State == Authorised {
			l.setState(entry, member, Consumed, nil)
		}
	}
}

func isOnLoan(hold Hold) bool { return hold.Kind == Draw || hold.Kind == Debt }

// latestPossibleUse returns the last moment at which a dead reservation could have been used.
func (l *Ledger) latestPossibleUse(r *Reservation, evidence Evidence) time.Time {
	latest := l.now
	if evidence.OverADayOld {
		latest = evidence.Time
	}
	// A verdict's expiry says by when its transaction was sent. That may then have waited for any time to be mined.
	deadlineBoundsUse := !r.IsUnbound() && !r.Deadline.IsZero() && r.Deadline.After(r.CreatedAt)
	if deadlineBoundsUse && r.Deadline.Before(latest) {
		return r.Deadline
	}
	return latest
}

// dropPresumption takes back a presumption of use, or the fall of an allowance, that a later block belies.
func (l *Ledger) dropPresumption(r *Reservation) {
	if r.IsPresumedUsed() || r.Fall != nil {
		r.CountsUntil = time.Time{}
		r.Fall = nil
		l.putReservation(r)
	}
}

// endWithState ends a reservation, and gives a state to those of its members of which nothing better is known.
func (l *Ledger) endWithState(entry *journalEntry, r *Reservation, state State) {
	for _, member := range l.endReservation(entry, r) {
		if member.State == Authorised || member.State == Consumed {
			l.setState(entry, member, state, nil)
		}
	}
}
