package verify

import (
	"context"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// pin returns the state that a job reads. For a mined transaction that is the
// one before its block, as long as the node has it.
func pin(ctx context.Context, client *chain.Client, j *job.Job) (*chain.State, error) {
	if mined := j.Mined(); mined != nil {
		parent, err := client.HeaderByHash(ctx, mined.Block.ParentHash)
		if err == nil {
			_, err = client.At(parent).Account(ctx, *j.Wallet())
		}
		if err == nil {
			return client.At(parent), nil
		}
		if !chain.Lacks(err) {
			return nil, err
		}
	}
	head, err := client.Head(ctx)
	if err != nil {
		return nil, err
	}
	state := client.At(head)
	switch tx := j.Subject.SafeTx; {
	case j.Source == verdict.FromMempool:
		sender, err := state.Account(ctx, j.Sent.From)
		j.Overtaken = sender.Nonce > j.Sent.Nonce
		return state, err
	case j.Source == verdict.FromSafe && tx != nil:
		next, err := safe.NextNonce(ctx, state, tx.Safe)
		j.Overtaken = next.Cmp(tx.Nonce) > 0
		return state, err
	}
	return state, nil
}

// findNonce completes an execution of a Safe, whose call does not hold the nonce.
// It is the next one or, once it is mined, the one that gives the hash in the log.
func findNonce(ctx context.Context, state *chain.State, j *job.Job) error {
	const ahead, behind = 100, 20_000
	tx := j.Subject.SafeTx
	next, err := safe.NextNonce(ctx, state, tx.Safe)
	if tx.Nonce = next; j.Mined() == nil || err != nil {
		return err
	}
	hashes := j.Mined().Executions(tx.Safe)
	for i := uint64(0); len(hashes) > 0 && i <= ahead+behind; i++ {
		if tx.Nonce = next.Plus(verdict.AmountOf(i)); i > ahead {
			tx.Nonce = next.Minus(verdict.AmountOf(i - ahead)).Abs()
		}
		if slices.Contains(hashes, safe.Hash(tx, j.Subject.ChainID, j.Versions.Safe)) {
			return nil
		}
	}
	tx.Nonce = next
	return nil
}
