package mempool

import (
	"bytes"
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
)

func isHash(event json.RawMessage) bool { return bytes.HasPrefix(event, []byte(`"`)) }

// transactionsOf turns what a subscription or a filter gives into transactions.
func (w *watcher) transactionsOf(ctx context.Context, events []json.RawMessage) (txs []chain.Transaction, _ error) {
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
		// Looking up a whole mempool, hash by hash, is far past any public rate limit.
		return nil, errUnusable
	}
	for _, reply := range w.Forward(ctx, lookUps...) {
		switch {
		case reply.Err != nil:
			return nil, reply.Err
		case reply.Failed != nil:
			return nil, fmt.Errorf("a pending transaction on %s: %w", w.Network.Name, reply.Failed)
		case isStillPending(reply.Result):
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

// isStillPending reports whether a transaction that was looked up has been neither dropped nor mined since it was announced.
func isStillPending(answer json.RawMessage) bool {
	var tx *struct{ BlockNumber *hexutil.Big }
	return json.Unmarshal(answer, &tx) == nil && tx != nil && tx.BlockNumber == nil
}
