package signer

import (
	"context"
	"maps"
	"time"
)

// nonceMemory is how long a nonce counts as taken while the node does not count it. A node can lag behind
// what it has accepted. After this time the transaction is taken to be dropped, so that the next one fills its gap.
const nonceMemory = 2 * time.Minute

// queue puts the key's transactions on one chain in a line. One has the turn from the choice of its nonce
// until it is sent or stopped, so no two get the same nonce, and one that is stopped leaves no gap.
type queue struct {
	turn chan struct{}
	// sentAt has the nonces that were lately sent. Only whoever has the turn may use it.
	sentAt map[uint64]time.Time
}

// takeTurn waits for the chain's queue. The caller must end its turn.
func (c *caller) takeTurn(ctx context.Context) (*queue, error) {
	stored, _ := c.queues.LoadOrStore(c.chainID, &queue{turn: make(chan struct{}, 1), sentAt: map[uint64]time.Time{}})
	q := stored.(*queue)
	select {
	case q.turn <- struct{}{}:
		return q, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (q *queue) endTurn() { <-q.turn }

// nextNonce returns the first nonce, from the node's count on, that was not lately sent.
func (q *queue) nextNonce(nodeCount uint64) uint64 {
	nonce := nodeCount
	for time.Since(q.sentAt[nonce]) < nonceMemory {
		nonce++
	}
	return nonce
}

func (q *queue) markSent(nonce uint64) {
	maps.DeleteFunc(q.sentAt, func(_ uint64, at time.Time) bool { return time.Since(at) > nonceMemory })
	q.sentAt[nonce] = time.Now()
}
