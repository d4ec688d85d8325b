package mempool

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/math"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const (
	maxWholePool     = 2000 // transactions; a larger pool is too much to download at each poll
	maxPublicWallets = 10   // each costs a call at each poll

	sealTime = 300 * time.Millisecond // from a sealed block to the first part of the next
)

// byNonce holds a sender's pending transactions. Queued ones, which wait behind a
// gap, are not read: they cannot be judged without what comes before them.
type byNonce = map[string]chain.Transaction

func (w *watcher) wholePool(ctx context.Context) (txs []chain.Transaction, _ error) {
	if w.public {
		return nil, errUnsuited
	}
	var size struct{ Pending, Queued math.HexOrDecimal64 }
	if err := w.Try(ctx, &chain.Call{Method: "txpool_status", Result: &size, Optional: true}); err != nil {
		return nil, err
	}
	if size.Pending+size.Queued > maxWholePool {
		return nil, errUnsuited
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
		crowds := w.public && len(calls) >= maxPublicWallets && w.Policy.Load().OnlyWatches(w.Network.ID, party.Address)
		if !party.Safe && !crowds {
			calls = append(calls, &chain.Call{Method: "txpool_contentFrom", Params: []any{party.Address}, Result: &pools[i], Optional: true})
		}
	}
	if len(calls) == 0 || w.public && len(calls) > maxPublicWallets {
		return nil, errUnsuited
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
		if !lacking(err) || attempt == attempts || !sleep(ctx, min(sealTime, w.Network.Poll)) {
			return txs, err
		}
	}
}

func (w *watcher) askPendingBlock(ctx context.Context) ([]chain.Transaction, error) {
	var (
		latest hexutil.Uint64
		block  *struct { // not a chain.Block: its hash and miner may be null
			Number       *hexutil.Uint64
			Transactions []chain.Transaction
		}
	)
	replies := w.Forward(ctx, chain.Question{Method: "eth_blockNumber"},
		chain.Question{Method: "eth_getBlockByNumber", Params: []json.RawMessage{[]byte(`"pending"`), []byte("true")}})
	for i, result := range []any{&latest, &block} {
		switch reply := replies[i]; {
		case reply.Err != nil:
			return nil, reply.Err
		case reply.Failed != nil && (i == 0 || reply.Failed.Throttles()):
			return nil, fmt.Errorf("the pending block of %s: %w", w.Network.Name, reply.Failed)
		case reply.Failed == nil && json.Unmarshal(reply.Result, result) != nil:
			return nil, fmt.Errorf("the pending block of %s is malformed", w.Network.Name)
		}
	}
	if block == nil || block.Number != nil && *block.Number <= latest {
		return nil, errUnsuited
	}
	return block.Transactions, nil
}

func isHash(event json.RawMessage) bool { return bytes.HasPrefix(event, []byte(`"`)) }

// bodies turns what a subscription or a filter gives into transactions.
func (w *watcher) bodies(ctx context.Context, events []json.RawMessage) (txs []chain.Transaction, _ error) {
	var (
		texts   []json.RawMessage
		lookUps []chain.Question
	)
	for _, event := range events {
		if isHash(event) {
			lookUps = append(lookUps, chain.Question{Method: "eth_getTransactionByHash", Params: []json.RawMessage{event}})
		} else {
			texts = append(texts, event)
		}
	}
	if w.public && len(lookUps) > 0 {
		return nil, errUnsuited // a whole mempool, hash by hash, is far past any public rate limit
	}
	for _, reply := range w.Forward(ctx, lookUps...) {
		var place *struct{ BlockNumber *hexutil.Big }
		switch {
		case reply.Err != nil:
			return nil, reply.Err
		case reply.Failed != nil:
			return nil, fmt.Errorf("a pending transaction on %s: %w", w.Network.Name, reply.Failed)
		case json.Unmarshal(reply.Result, &place) == nil && place != nil && place.BlockNumber == nil: // neither dropped nor mined since
			texts = append(texts, reply.Result)
		}
	}
	for _, text := range texts {
		var tx chain.Transaction
		if err := json.Unmarshal(text, &tx); err != nil {
			w.Log.Debug("a pending transaction is malformed", "chain", w.Network.Name)
			continue
		}
		txs = append(txs, tx)
	}
	return txs, nil
}
