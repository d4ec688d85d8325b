// Package handover follows the transactions that the console has given to a wallet, by asking the node about their hashes.
//
// The other watchers see only the wallets of the config, and some nodes show no pool. This one needs neither.
// It only notes how far a transaction has got, and never judges or books it.
package handover

import (
	"context"
	"log/slog"
	"reflect"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// A transaction is looked at every quickInterval while it is pending and younger than quickTime, and then every slowInterval.
	quickInterval = time.Second
	quickTime     = 2 * time.Minute
	slowInterval  = 15 * time.Second
	// finalAfter is when a block is no longer expected to leave the chain.
	finalAfter = 20 * time.Minute
	// giveUpAfter is when a transaction that is in no block is no longer looked for.
	giveUpAfter = 24 * time.Hour
	lookTimeout = 10 * time.Second
)

// Follower follows the hand-overs in a store.
type Follower struct {
	Store  *store.Store
	Chains chain.Clients
	Clock  *clock.Clock
	Log    *slog.Logger
}

// Run follows them until ctx ends. While there are none, it asks no node.
func (f *Follower) Run(ctx context.Context) {
	var lastSlowRound time.Time
	for ctx.Err() == nil {
		isSlowRound := time.Since(lastSlowRound) >= slowInterval
		if isSlowRound {
			lastSlowRound = time.Now()
		}
		followed, err := f.Store.FollowedHandOvers()
		if err != nil {
			f.Log.Error("the hand-overs could not be read", "err", err)
		}
		for _, handOver := range followed {
			isUrgent := handOver.State == verdict.Pending && f.Clock.Now().Sub(handOver.At) < quickTime
			if isUrgent || isSlowRound {
				f.follow(ctx, handOver)
			}
		}
		clock.Sleep(ctx, quickInterval)
	}
}

func (f *Follower) follow(ctx context.Context, before store.HandOver) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	after, err := f.look(ctx, before)
	if err != nil {
		// A node that fails is the watchers' to raise.
		f.Log.Debug("a transaction that was handed over could not be looked up", "id", before.VerdictID, "err", err)
		after = before
	}
	age := f.Clock.Now().Sub(after.At)
	isFinal := err == nil && after.State != verdict.Pending && after.State == before.State && age > finalAfter
	isFollowed := !isFinal && age < giveUpAfter
	if isFollowed && reflect.DeepEqual(after, before) {
		return
	}
	if err := f.Store.Update(func(tx store.Tx) error { return tx.PutHandOver(after, isFollowed) }); err != nil {
		f.Log.Error("a hand-over could not be stored", "id", before.VerdictID, "err", err)
	}
}

// look returns a hand-over with the node's news of it.
func (f *Follower) look(ctx context.Context, handOver store.HandOver) (store.HandOver, error) {
	client := f.Chains[handOver.ChainID]
	if client == nil {
		return handOver, nil
	}
	progress, tx, err := client.LookUp(ctx, *handOver.TxHash)
	if err != nil {
		return handOver, err
	}
	if tx != nil {
		handOver.Nonce = (*uint64)(tx.Nonce)
	}
	if progress.State == verdict.Unseen && handOver.Nonce != nil {
		progress, err = f.lookAtNonce(ctx, client, handOver)
	}
	if progress.State == verdict.Unseen {
		// The wallet has said that it sent it, and a node can be slow to hear of that.
		progress.State = verdict.Pending
	}
	progress.VerdictID = handOver.VerdictID
	handOver.Progress = progress
	return handOver, err
}

// lookAtNonce finds out what has become of a transaction that the node knew once, and knows no more.
func (f *Follower) lookAtNonce(ctx context.Context, client *chain.Client, handOver store.HandOver) (verdict.Progress, error) {
	progress := verdict.Progress{State: verdict.Unseen, TxHash: handOver.TxHash}
	sealed, err := f.Store.Verdict(handOver.VerdictID)
	if err != nil {
		return progress, err
	}
	var v verdict.Verdict
	if err := json.Unmarshal(sealed, &v); err != nil {
		return progress, err
	}
	mined, err := findByNonce(ctx, client, *v.Wallet, *handOver.Nonce, handOver.UnusedAt)
	if mined == nil {
		return progress, err
	}
	if makesCall(mined, v.Subject.BatchCall) {
		// The wallet has only raised the fee, so the payment was made under this hash.
		progress, _, err = client.LookUp(ctx, mined.Hash)
		return progress, err
	}
	progress.State = verdict.Replaced
	progress.ReplacedBy = &mined.Hash
	return progress, nil
}
