package mempool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/math"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
)

const (
	// maxWholePool is a number of transactions. A larger pool is too much to download at each poll.
	maxWholePool = 2000
	// maxPublicWallets bounds the wallets whose pools a public endpoint is asked for, as each costs a call at each poll.
	maxPublicWallets = 10

	// sealTime is the time from a sealed block to the first part of the next.
	sealTime = 300 * time.Millisecond
)

// byNonce holds a sender's pending transactions. Queued ones, which wait behind a
// gap, are not read: they cannot be judged without what comes before them.
type byNonce = map[string]chain.Transaction

func (w *watcher) wholePool(ctx context.Context) (txs []chain.Transaction, _ error) {
	if w.public {
		return nil, errUnusable
	}
	var size struct{ Pending, Queued math.HexOrDecimal64 }
	if err := w.Try(ctx, &chain.Call{Method: "txpool_status", Result: &size, Optional: true}); err != nil {
		return nil, err
	}
	// The next best source costs a call for each wallet, which is worse than a pool of as many transactions.
	limit := max(maxWholePool, len(w.Policy.Load().Wallets))
	if size.Pending+size.Queued > math.HexOrDecimal64(limit) {
		return nil, errUnusable
	}
	var pool struct{ Pending map[string]byNonce }
	if err := w.Try(ctx, &chain.Call{Method: "txpool_content", Result: &pool, Optional: true}); err != nil {
		return nil, err
	}
	for _, sent := range pool.Pending {
		txs = slices.AppendSeq(txs, maps.Values(sent))
	}
	return txs, nil
}

func (w *watcher) ownPool(ctx context.Context) (txs []chain.Transaction, _ error) {
	watched := w.Watched()
	pools := make([]struct{ Pending byNonce }, len(watched))
	var calls []*chain.Call
	for i, party := range watched {
		// The operator's come first, and those that an agent added get what room is left.
		isCrowdedOut := w.public && len(calls) >= maxPublicWallets && w.Policy.Load().OnlyWatches(w.Network.ID, party.Address)
		if !party.Safe && !isCrowdedOut {
			call := &chain.Call{Method: "txpool_contentFrom", Params: []any{party.Address}, Result: &pools[i], Optional: true}
			calls = append(calls, call)
		}
	}
	if len(calls) == 0 || (w.public && len(calls) > maxPublicWallets) {
		return nil, errUnusable
	}
	if err := w.Try(ctx, calls...); err != nil {
		return nil, err
	}
	for _, pool := range pools {
		txs = slices.AppendSeq(txs, maps.Values(pool.Pending))
	}
	return txs, nil
}

// pendingBlock finds out whether the node has one: many answer with their latest
// block, or with null. So may one that has, just as it seals a block.
func (w *watcher) pendingBlock(ctx context.Context) ([]chain.Transaction, error) {
	for attempt := 1; ; attempt++ {
		txs, err := w.askPendingBlock(ctx)
		if !isUnsupported(err) || attempt == maxAttempts || !clock.Sleep(ctx, min(sealTime, w.Network.Poll)) {
			return txs, err
		}
	}
}

func (w *watcher) askPendingBlock(ctx context.Context) ([]chain.Transaction, error) {
	var (
		latest hexutil.Uint64
		// A pending block is not a chain.Block, because its hash and miner may be null.
		block *struct {
			Number       *hexutil.Uint64
			Transactions []chain.Transaction
		}
	)
	replies := w.Forward(ctx, chain.Question{Method: "eth_blockNumber"},
		chain.Question{Method: "eth_getBlockByNumber", Params: []json.RawMessage{[]byte(`"pending"`), []byte("true")}})
	for i, result := range []any{&latest, &block} {
		reply := replies[i]
		isBlockNumber := i == 0
		switch {
		case reply.Err != nil:
			return nil, reply.Err
		case reply.Failed != nil && (isBlockNumber || reply.Failed.Throttles()):
			return nil, fmt.Errorf("the pending block of %s: %w", w.Network.Name, reply.Failed)
		case reply.Failed == nil && json.Unmarshal(reply.Result, result) != nil:
			return nil, fmt.Errorf("the pending block of %s is malformed", w.Network.Name)
		}
	}
	if block == nil || (block.Number != nil && *block.Number <= latest) {
		return nil, errUnusable
	}
	return block.Transactions, nil
}
