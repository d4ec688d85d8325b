package verify

import (
	"context"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// These bound the search for the nonce of a mined execution, on each side of the Safe's next nonce at the pinned block.
const (
	maxNoncesAhead  = 100
	maxNoncesBehind = 20_000
)

// findSafeNonce completes an execution of a Safe, whose call does not hold the nonce.
// It is the next one or, once it is mined, the one that gives the hash in the log.
func findSafeNonce(ctx context.Context, state *chain.State, j *job.Job) error {
	tx := j.Subject.SafeTx
	next, err := safe.NextNonce(ctx, state, tx.Safe)
	tx.Nonce = next
	if err != nil || j.Mined() == nil {
		return err
	}
	executed := j.Mined().Executions(tx.Safe)
	if len(executed) == 0 {
		return nil
	}
	candidate := *tx
	for attempt := range uint64(maxNoncesAhead + maxNoncesBehind + 1) {
		candidate.Nonce = nonceToTry(next, attempt)
		if slices.Contains(executed, safe.Hash(&candidate, j.Subject.ChainID, j.Versions.Safe)) {
			tx.Nonce = candidate.Nonce
			break
		}
	}
	return nil
}

// nonceToTry goes up from the next nonce first, as other executions may come earlier in the block.
// Then it goes down, as the pinned block is a later one where the node has lost the state.
func nonceToTry(next verdict.Amount, attempt uint64) verdict.Amount {
	if attempt <= maxNoncesAhead {
		return next.Plus(verdict.AmountOf(attempt))
	}
	return next.Minus(verdict.AmountOf(attempt - maxNoncesAhead)).Abs()
}
