package guard

import (
	"cmp"
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
)

// Pending implements watchers.Sink.
func (s Sightings) Pending(ctx context.Context, chainID uint64, tx chain.Transaction) error {
	if err := s.noteOutstanding(ctx, chainID, tx); err != nil {
		return err
	}
	for _, subject := range s.carried(chainID, tx) {
		wallet := *request.Wallet(subject)
		isAdded := s.Service.Policy().OnlyWatches(chainID, wallet)
		if isAdded && !s.Service.addedPending.allow(chainID, wallet, time.Now()) {
			// A transaction past the limit is left to the block watcher.
			continue
		}
		if request.FormOf(subject).IsCheckedByContract {
			isGenuine, err := s.wouldSucceed(ctx, chainID, tx)
			if err != nil {
				return err
			}
			if !isGenuine {
				continue
			}
		}
		if _, _, err := s.judgeSent(ctx, subject, tx, nil); err != nil {
			return err
		}
	}
	return nil
}

// wouldSucceed reports whether a pending transaction would go through now. One that
// would not, but does later, is seen when it is mined.
func (s Sightings) wouldSucceed(ctx context.Context, chainID uint64, tx chain.Transaction) (bool, error) {
	args := chain.CallArgs{
		From:           tx.From,
		To:             tx.To,
		Value:          cmp.Or(tx.Value, new(hexutil.Big)),
		Data:           tx.Input,
		Authorizations: tx.Authorizations,
	}
	call := &chain.Call{Method: "eth_call", Params: []any{args, "latest"}, Result: new(hexutil.Bytes), Executes: true}
	err := s.Chains[chainID].Batch(ctx, call)
	return call.Failed == nil, err
}
