package chain

import (
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// Pool is what a node shows of one key's transactions that wait to be mined.
type Pool struct {
	// FirstNonce is the lowest that no block has used.
	FirstNonce uint64 `json:"-"`
	// Mined has those of the transactions that were asked about which have left the pool for a block.
	Mined []common.Hash `json:"-"`
	// NextNonce comes after those that can be mined in a row.
	NextNonce uint64 `json:"-"`
	// Pending has those transactions by their nonces, and Queued those behind a gap. Many hosted nodes show neither.
	Pending map[uint64]Transaction `json:"pending"`
	Queued  map[uint64]Transaction `json:"queued"`
}

// Pool asks in one round trip what waits of a key's, and which of some transactions that were seen waiting are mined.
// A node may lack the method that lists them, but a passing failure of that method is an error, and never an empty pool.
func (c *Client) Pool(ctx context.Context, key common.Address, seen []common.Hash) (pool Pool, err error) {
	// Each attempt asks everything again, because the answers fit together only in their order.
	err = retry(ctx, isPermanent, func() (err error) {
		pool, err = c.tryPool(ctx, key, seen, true)
		// Some providers turn down the list in words of their own, or the whole batch for having it.
		if isLastingRefusal(err) {
			pool, err = c.tryPool(ctx, key, seen, false)
		}
		return err
	})
	return pool, err
}

// isLastingRefusal reports whether an endpoint turned a question down, and gave no sign that it may answer later.
func isLastingRefusal(err error) bool {
	if nodeErr, ok := errors.AsType[*NodeError](err); ok {
		return !nodeErr.isTemporary()
	}
	return IsRefusal(err)
}

func (c *Client) tryPool(ctx context.Context, key common.Address, seen []common.Hash, withList bool) (Pool, error) {
	var (
		pool        Pool
		first, next hexutil.Uint64
	)
	// In this order, a transaction that is mined between two of the calls shows in the later one.
	calls := []*Call{{Method: "eth_getTransactionCount", Params: []any{key, "pending"}, Result: &next}}
	if withList {
		calls = append(calls, &Call{Method: "txpool_contentFrom", Params: []any{key}, Result: &pool, Optional: true})
	}
	calls = append(calls, &Call{Method: "eth_getTransactionCount", Params: []any{key, "latest"}, Result: &first})
	receipts := make([]*struct{}, len(seen))
	for i, hash := range seen {
		calls = append(calls, &Call{Method: "eth_getTransactionReceipt", Params: []any{hash}, Result: &receipts[i], isVerbatim: true})
	}
	unanswered, err := c.tryEndpoints(ctx, calls)
	hidesPool := len(unanswered) == 1 && errors.Is(err, ErrUnsupported)
	if err != nil && !hidesPool {
		return Pool{}, err
	}
	pool.FirstNonce = uint64(first)
	pool.NextNonce = uint64(next)
	for i, hash := range seen {
		if receipts[i] != nil {
			pool.Mined = append(pool.Mined, hash)
		}
	}
	return pool, nil
}
