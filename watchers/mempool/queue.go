package mempool

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/lru"
	"github.com/ethereum/go-ethereum/core/types"
	"golang.org/x/sync/semaphore"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/watchers"
)

const (
	maxSeen = 8192
	// maxWaiting is the limit for each watched sender, and for all strangers together.
	maxWaiting  = 256
	maxAttempts = 3
	sinkTimeout = 30 * time.Second
	// Anyone can send a transaction that names a watched Safe. Strangers share a
	// few turns, so that a flood of theirs cannot delay a watched wallet's own.
	strangerTurns = 4
	// The wallets' own turns are few too, so that a backlog leaves room for those who wait on a verdict.
	walletTurns = 8
)

// queue hands transactions to the Sink without holding up whoever reads them.
// Each sender's go one at a time, lowest nonce first.
type queue struct {
	watchers.Chain
	// ctx outlasts the connections that feed the queue.
	ctx     context.Context
	filter  *watchers.Filter
	running sync.WaitGroup

	strangerTurns, walletTurns *semaphore.Weighted

	mu   sync.Mutex
	seen lru.BasicLRU[common.Hash, struct{}]
	// lanes has each sender's waiting transactions. A sender has a goroutine while it has a key here.
	lanes     map[common.Address][]waiting
	strangers int
	warnedAt  time.Time
}

type waiting struct {
	chain.Transaction
	stranger bool
}

func newQueue(ctx context.Context, c watchers.Chain) *queue {
	return &queue{
		Chain:         c,
		ctx:           ctx,
		filter:        c.Filter(),
		strangerTurns: semaphore.NewWeighted(strangerTurns),
		walletTurns:   semaphore.NewWeighted(walletTurns),
		seen:          lru.NewBasicLRU[common.Hash, struct{}](maxSeen),
		lanes:         map[common.Address][]waiting{},
	}
}

func (q *queue) wait() { q.running.Wait() }

func inNonceOrder(a, b waiting) int { return cmp.Compare(*a.Nonce, *b.Nonce) }

// offer takes those that are new and concern a watched address.
func (q *queue) offer(txs []chain.Transaction) {
	var ours []waiting
	for _, tx := range txs {
		// A rollup's own types are not signed here, and only their receipts tell what they do.
		if tx.Type <= types.SetCodeTxType && tx.Nonce != nil && q.filter.Concerns(tx) {
			isWallet := q.Policy.Load().HasWallet(q.Network.ID, tx.From)
			ours = append(ours, waiting{Transaction: tx, stranger: !isWallet})
		}
	}
	slices.SortStableFunc(ours, inNonceOrder)

	q.mu.Lock()
	defer q.mu.Unlock()
	for _, tx := range ours {
		if _, isSeen := q.seen.Get(tx.Hash); !isSeen {
			q.enqueue(tx)
		}
	}
}

// enqueue adds a transaction to its sender's lane, unless too many are waiting. The caller holds mu.
func (q *queue) enqueue(tx waiting) {
	lane, isDraining := q.lanes[tx.From]
	isFull := len(lane) >= maxWaiting || (tx.stranger && q.strangers >= maxWaiting)
	if isFull {
		if time.Since(q.warnedAt) > time.Minute {
			q.warnedAt = time.Now()
			q.Log.Warn("too many pending transactions are waiting; some will be judged only once mined", "chain", q.Network.Name)
		}
		return
	}
	if tx.stranger {
		q.strangers++
	}
	q.seen.Add(tx.Hash, struct{}{})
	q.lanes[tx.From] = append(lane, tx)
	slices.SortStableFunc(q.lanes[tx.From], inNonceOrder)
	if !isDraining {
		q.running.Go(func() { q.drain(tx.From) })
	}
}

func (q *queue) drain(sender common.Address) {
	for {
		tx, ok := q.next(sender)
		if !ok {
			return
		}
		// A transaction that causes a panic stays seen, or each poll would repeat it. It is judged once it is mined.
		var err error
		_ = q.Health.Shield(q.Network, name, func() { err = q.deliver(tx) })
		if err != nil && q.ctx.Err() == nil {
			q.Log.Warn("a pending transaction could not be judged", "chain", q.Network.Name, "tx", tx.Hash, "err", err)
			q.mu.Lock()
			// Forgetting the transaction gives it another chance if it is seen again.
			q.seen.Remove(tx.Hash)
			q.mu.Unlock()
		}
	}
}

func (q *queue) next(sender common.Address) (_ waiting, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	lane := q.lanes[sender]
	if len(lane) == 0 || q.ctx.Err() != nil {
		delete(q.lanes, sender)
		return waiting{}, false
	}
	q.lanes[sender] = lane[1:]
	return lane[0], true
}

func (q *queue) deliver(tx waiting) error {
	turns := q.walletTurns
	if tx.stranger {
		turns = q.strangerTurns
	}
	if err := turns.Acquire(q.ctx, 1); err != nil {
		return err
	}
	defer turns.Release(1)
	if tx.stranger {
		q.mu.Lock()
		q.strangers--
		q.mu.Unlock()
	}
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval = 200 * time.Millisecond
	_, err := backoff.Retry(q.ctx, func() (done struct{}, _ error) {
		ctx, cancel := context.WithTimeout(q.ctx, sinkTimeout)
		defer cancel()
		return done, q.Sink.Pending(ctx, q.Network.ID, tx.Transaction)
	}, backoff.WithBackOff(pause), backoff.WithMaxTries(maxAttempts))
	return err
}
