package sign

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// A verdict is honoured again in two places: at the gate, and for a repeat under an idempotency key. The wallet may have used
// it by then, unseen. So the chain is asked first. All of this runs outside the writer, which must never wait for a node.

// watcherWait is how long a job waits for the block watcher to reach its block.
const watcherWait = 6 * time.Second

// askAboutActivityAtGate costs a round trip, so it asks only if the wallet has a verdict that names no nonce.
func (s *Signer) askAboutActivityAtGate(j *job.Job) reconcile.Activity {
	if j.Source != verdict.ByGate || s.Lookout == nil || j.Wallet() == nil {
		return reconcile.Activity{}
	}
	return s.askAboutActivity(j, func(book *ledger.Ledger) []*ledger.Authorisation {
		return slices.Collect(book.Unbound(j.Subject.ChainID, *j.Wallet()))
	})
}

// askAboutActivityOfRepeat asks about the verdict that a job has had already.
func (s *Signer) askAboutActivityOfRepeat(j *job.Job) reconcile.Activity {
	return s.askAboutActivity(j, func(book *ledger.Ledger) []*ledger.Authorisation {
		first := book.Authorisation(j.ID)
		if first == nil {
			return nil
		}
		return []*ledger.Authorisation{first}
	})
}

// askAboutActivity finds what the job's wallet has sent that bears on some of its authorisations.
func (s *Signer) askAboutActivity(j *job.Job, find func(*ledger.Ledger) []*ledger.Authorisation) reconcile.Activity {
	chainID := j.Subject.ChainID
	wallet := *j.Wallet()
	var (
		firstNonces  []uint64
		isRepeatable bool
		// assumed has the verdicts that took their first nonce from their block.
		assumed []string
		seen    []common.Hash
	)
	err := s.Store.View(func(view store.View) (err error) {
		book := view.Ledger(s.Clock.Now())
		for _, authorisation := range find(book) {
			isRepeatable = isRepeatable || authorisation.Repeatable
			if authorisation.FirstNonce != nil {
				firstNonces = append(firstNonces, *authorisation.FirstNonce)
			}
			if authorisation.FirstNonce != nil && authorisation.Repeatable && s.Clock.Now().Before(authorisation.ExpiresAt) {
				assumed = append(assumed, authorisation.ID)
			}
		}
		seen, err = reconcile.SeenWaiting(view, chainID, wallet, firstNonces)
		return errors.Join(err, book.Err())
	})

	var activity reconcile.Activity
	// An account with code can act through a bundler or a sponsor, which only the block watcher would notice.
	canActWithoutNonce := j.Accounts[wallet].CodeHash != nil || j.Subject.Kind == verdict.UserOp
	if isRepeatable && canActWithoutNonce && j.Block != nil {
		reached, isWatched := s.awaitWatcher(j)
		activity.IsUnknown = isWatched && reached < uint64(j.Block.Number)
	}
	if err == nil && len(firstNonces) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), refreshTime)
		defer cancel()
		var asking sync.WaitGroup
		asking.Go(func() { activity.Orphaned = s.Lookout.Orphaned(ctx, chainID, j.Block, assumed) })
		activity.Pool, err = s.Chains[chainID].Pool(ctx, wallet, seen)
		asking.Wait()
		// The endpoint that answered may lag behind the job's block.
		if j.Simulation != nil {
			activity.NextNonce = max(activity.NextNonce, j.Simulation.Nonce)
		}
	}
	if err != nil {
		s.Log.Debug("the chain could not be asked what a wallet has sent", "err", err)
		activity.IsUnknown = true
	}
	return activity
}

// awaitWatcher gives the block watcher a few seconds to reach the job's block, and returns the last block that it has booked.
// It does not wait for a watcher that polls too seldom to arrive in time, or if many jobs wait already.
func (s *Signer) awaitWatcher(j *job.Job) (reached uint64, isWatched bool) {
	const pause = 20 * time.Millisecond
	chainID := j.Subject.ChainID
	awaiting := s.awaiting.Add(1)
	defer s.awaiting.Add(-1)
	mayWait := awaiting <= maxAwaiting && s.Chains[chainID].Network.Poll < watcherWait
	deadline := time.Now().Add(watcherWait)
	for {
		reached, isWatched = s.Lookout.WatchedUpTo(chainID, *j.Wallet())
		isBehind := isWatched && reached < uint64(j.Block.Number)
		if !isBehind || !mayWait || time.Now().After(deadline) {
			return reached, isWatched
		}
		time.Sleep(pause)
	}
}
