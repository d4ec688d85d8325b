package verify

import (
	"context"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// pinState returns the state that a job reads. For a mined transaction that is the
// one before its block, as long as the node has it.
func pinState(ctx context.Context, client *chain.Client, j *job.Job) (*chain.State, error) {
	if j.Mined() != nil {
		state, err := stateBeforeBlock(ctx, client, j)
		if err == nil || !chain.IsMissingState(err) {
			return state, err
		}
	}
	head, err := client.Head(ctx)
	if err != nil {
		return nil, err
	}
	state := client.At(head)
	j.Overtaken, err = isOvertaken(ctx, state, j)
	return state, err
}

// stateBeforeBlock also reads the wallet's nonce, since only a read shows whether the node still has the state.
// That read goes past the cache, which may have been filled before the node pruned the block.
func stateBeforeBlock(ctx context.Context, client *chain.Client, j *job.Job) (*chain.State, error) {
	parent, err := client.HeaderByHash(ctx, j.Mined().Block.ParentHash)
	if err != nil {
		return nil, err
	}
	state := client.At(parent)
	probe := &chain.Call{Method: "eth_getTransactionCount", Params: []any{*j.Wallet(), state.Param()}, Result: new(hexutil.Uint64)}
	if err := client.Batch(ctx, probe); err != nil {
		return nil, err
	}
	return state, nil
}

// isOvertaken reports whether the nonce of a pending transaction, or of a Safe's proposal, has been used since a watcher saw it.
func isOvertaken(ctx context.Context, state *chain.State, j *job.Job) (bool, error) {
	proposal := j.Subject.SafeTx
	switch {
	case j.Source == verdict.FromMempool:
		nonce, err := state.Nonce(ctx, j.Sent.From)
		if err != nil {
			return false, err
		}
		return nonce > j.Sent.Nonce, nil
	case j.Source == verdict.FromSafe && proposal != nil:
		next, err := safe.NextNonce(ctx, state, proposal.Safe)
		if err != nil {
			return false, err
		}
		return next.Cmp(proposal.Nonce) > 0, nil
	}
	return false, nil
}
