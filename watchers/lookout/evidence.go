package lookout

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// look is one round of questions to a chain.
type look struct {
	*Lookout
	chainID uint64
	// retractionsBefore is the chain's count of retractions from before any block was chosen.
	retractionsBefore int
	// head is the hash of the newest block, or zero if the look goes only by the block watcher's.
	head common.Hash
}

func (l *Lookout) newLook(chainID uint64) look {
	return look{Lookout: l, chainID: chainID, retractionsBefore: l.retractionsOn(chainID)}
}

// upTo shows the ledger up to three blocks, oldest first: one from over a day ago, the block watcher's, and the head.
func (l look) upTo(ctx context.Context, head *chain.Header, reservations []*ledger.Reservation) error {
	l.head = head.Hash
	if l.progressOn(l.chainID).Hash == head.Hash {
		return l.behindWatcher(ctx, reservations)
	}
	pastErr := l.aDayBack(ctx, head, reservations)
	watchedErr := l.behindWatcher(ctx, reservations)
	return errors.Join(pastErr, watchedErr, l.observe(ctx, head, ledger.Evidence{ChainID: l.chainID, IsHead: true}, reservations))
}

// behindWatcher asks at the last block whose outflows have all been booked.
func (l look) behindWatcher(ctx context.Context, reservations []*ledger.Reservation) error {
	progress := l.progressOn(l.chainID)
	if len(progress.Since) == 0 {
		return nil
	}
	block, err := l.Chains[l.chainID].HeaderByHash(ctx, progress.Hash)
	if err != nil {
		return err
	}
	evidence := ledger.Evidence{ChainID: l.chainID, WatchedSince: progress.Since, CoinSeenSince: progress.CoinSeenSince}
	return l.observe(ctx, block, evidence, reservations)
}

// aDayBack serves a guard that runs only now and then. What it finds used may have been used days
// ago, and would count for a day from now unless a node with old state shows that.
func (l look) aDayBack(ctx context.Context, head *chain.Header, reservations []*ledger.Reservation) error {
	now := l.Clock.Now()
	dayAgo := now.Add(-ledger.Day)
	old := slices.DeleteFunc(slices.Clone(reservations), func(r *ledger.Reservation) bool {
		_, isWatched := l.progressOn(l.chainID).Since[r.Account]
		isRecent := r.CreatedAt.After(dayAgo) || r.FirstBlock >= uint64(head.Number)
		return isWatched || isRecent || r.Standing || r.IsPresumedUsed()
	})
	if len(old) == 0 {
		return nil
	}
	newest := slices.MaxFunc(old, func(a, b *ledger.Reservation) int { return a.CreatedAt.Compare(b.CreatedAt) })
	found, err := l.findBlockBefore(ctx, l.chainID, dayAgo, newest.FirstBlock, uint64(head.Number)+1)
	if err != nil {
		return err
	}
	// On a chain whose clock is far behind ours, every block would seem old.
	const clockSlack = time.Minute
	if found == nil || timeOf(found).Before(newest.CreatedAt.Add(-clockSlack)) {
		return nil
	}
	return l.observe(ctx, found, ledger.Evidence{ChainID: l.chainID, OverADayOld: true}, old)
}

// findBlockBefore bisects the blocks between low and high for a late one from before a time.
// It takes only a few steps, so the block may not be the last such one. It returns nil if it meets none.
func (l *Lookout) findBlockBefore(ctx context.Context, chainID uint64, limit time.Time, low, high uint64) (*chain.Header, error) {
	const maxSteps = 8
	var found *chain.Header
	for step := 0; step < maxSteps && high-low > 1; step++ {
		middle, err := l.Chains[chainID].HeaderByNumber(ctx, low+(high-low)/2)
		if err != nil {
			return nil, err
		}
		if timeOf(middle).Before(limit) {
			found = middle
			low = uint64(middle.Number)
		} else {
			high = uint64(middle.Number)
		}
	}
	return found, nil
}

func timeOf(block *chain.Header) time.Time { return time.Unix(int64(block.Time), 0) }

// observe completes the evidence with what a block says, and gives it to the ledger.
func (l look) observe(ctx context.Context, block *chain.Header, evidence ledger.Evidence, reservations []*ledger.Reservation) error {
	evidence.Block = uint64(block.Number)
	evidence.Hash = block.Hash
	evidence.Time = timeOf(block)
	for _, r := range reservations {
		evidence.Reservations = append(evidence.Reservations, r.Key)
	}
	checks, err := l.checksOf(reservations)
	if err != nil {
		return err
	}
	state := l.Chains[evidence.ChainID].At(block)
	answers, err := state.AskChecks(ctx, checks)
	if err != nil {
		return err
	}
	evidence.Answers = answers
	if err := l.readAllowances(ctx, state, &evidence, reservations); err != nil {
		return err
	}
	if err := l.readKeys(ctx, state, &evidence, reservations); err != nil {
		return err
	}
	evidence.Orphaned = l.findOrphaned(ctx, evidence, reservations)
	return l.Store.UpdateLedger(l.Clock.Now(), func(book *ledger.Ledger) error {
		// A reorganisation undoes only what is written by then, so what a block says must not be written after it.
		if l.retractionsOn(l.chainID) == l.retractionsBefore {
			book.Observe(evidence)
		}
		return nil
	})
}

// checksOf returns the questions on whose answers the end of some reservations depends.
func (l *Lookout) checksOf(reservations []*ledger.Reservation) (checks []chain.UseCheck, err error) {
	err = l.Store.View(func(view store.View) error {
		book := view.Ledger(l.Clock.Now())
		for _, r := range reservations {
			checks = append(checks, r.Checks...)
			checks = append(checks, book.OutstandingChecks(r)...)
		}
		return book.Err()
	})
	return checks, err
}

// readKeys finds which of the keys whose requests named no nonce have code, and which have something that waits to be mined.
func (l *Lookout) readKeys(
	ctx context.Context, state *chain.State, evidence *ledger.Evidence, reservations []*ledger.Reservation,
) error {
	var keys []common.Address
	for _, r := range reservations {
		if r.IsUnbound() && !slices.Contains(keys, r.Account) {
			keys = append(keys, r.Account)
		}
	}
	values, err := state.Read(ctx, chain.Reads{Accounts: keys, Nonces: keys})
	if err != nil {
		return err
	}
	for _, key := range keys {
		if len(values.Accounts[key].Code) > 0 {
			evidence.WithCode = append(evidence.WithCode, key)
		}
		hasSent, err := l.hasSentFrom(ctx, evidence.ChainID, key, values.Nonces[key])
		if err != nil {
			return err
		}
		if hasSent {
			evidence.Senders = append(evidence.Senders, key)
		}
	}
	return nil
}

// hasSentFrom reports whether a key may have sent a transaction with a nonce from first on.
func (l *Lookout) hasSentFrom(ctx context.Context, chainID uint64, key common.Address, first uint64) (bool, error) {
	pool, err := l.Chains[chainID].Pool(ctx, key, nil)
	if err != nil {
		// If the node does not say, any number of them may wait.
		l.logNodeError(err)
		return true, nil
	}
	// The pending nonce leaves out what waits behind a gap and, at some nodes, what offers less than the base fee.
	if max(pool.FirstNonce, pool.NextNonce) > first || len(pool.Pending)+len(pool.Queued) > 0 {
		return true, nil
	}
	var wasSeen bool
	err = l.Store.View(func(view store.View) error {
		// The node may have dropped one that was seen from its pool, but whoever has it can send it again.
		wasSeen = view.HasSeen(chainID, key, first)
		return nil
	})
	return wasSeen, err
}

// readAllowances finds what the spender of each standing reservation can still take.
func (l look) readAllowances(
	ctx context.Context, state *chain.State, evidence *ledger.Evidence, reservations []*ledger.Reservation,
) error {
	questions := map[*ledger.Reservation]chain.Query{}
	var queries []chain.Query
	for _, r := range reservations {
		if !r.Standing {
			continue
		}
		hold := r.Holds[0]
		isTrusted := l.Policy.Load().For(r.ChainID, hold.Account).IsListed(r.ChainID, hold.Party)
		// Trust frees what the spender has not taken, and an earlier block does not show all that it has.
		if isTrusted && evidence.Hash == l.head {
			evidence.Trusted = append(evidence.Trusted, r.Key)
		}
		right := verdict.Approval{Token: verdict.Token{Asset: hold.Right.Token}, Kind: hold.Right.Kind, Spender: hold.Party}
		questions[r] = chain.RightQuery(hold.Account, right)
		queries = append(queries, questions[r])
	}
	answers, err := state.Ask(ctx, queries...)
	if err != nil {
		return err
	}
	evidence.Allowances = map[ledger.Key]verdict.Amount{}
	for r, query := range questions {
		left, answered := answers[query].Number()
		// Only Permit2 gives an expiry.
		expiry, expires := answers[query].Word(1).Number()
		if expires && r.Holds[0].Right.Kind == verdict.Permit2Allowance && expiry.Int64() < evidence.Time.Unix() {
			left.SetInt64(0)
		}
		if answered {
			evidence.Allowances[r.Key] = verdict.NewAmount(left)
		}
	}
	return nil
}
