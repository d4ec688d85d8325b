package simulate

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// planSafe executes a Safe transaction that may have no signatures yet. Enough
// owners are made to have approved its hash, which unlike a lowered threshold
// leaves all that the transaction can see as it is, and the guard in place.
func (p *planner) planSafe(ctx context.Context) (*job.Simulation, error) {
	tx := p.subject.SafeTx
	setup, err := safe.ReadSetup(ctx, p.state, tx.Safe)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tx.Safe, err)
	}
	if nonce, isAdvanced := p.plan.overrides[tx.Safe].StateDiff[safe.NonceSlot]; isAdvanced {
		setup.Nonce = nonce
	}
	next := verdict.NewAmount(setup.Nonce.Big())
	if tx.Nonce.Cmp(next) < 0 {
		return refused("nonce %s is already used; the Safe's next is %s", tx.Nonce, next), nil
	}
	if tx.Nonce.Cmp(next) > 0 {
		p.plan.isAheadOfTurn = true
		p.plan.setSlot(tx.Safe, safe.NonceSlot, common.BigToHash(tx.Nonce.Big()))
		p.plan.note("nonce %s ran without the Safe's transactions before it, from nonce %s on", tx.Nonce, next)
	}

	hash := safe.Hash(tx, p.subject.ChainID, p.job.Versions.Safe)
	approved := common.BigToHash(common.Big1)
	for _, owner := range setup.Signers {
		p.plan.setSlot(tx.Safe, safe.ApprovalSlot(owner, hash), approved)
	}
	executor := setup.Signers[0]
	p.plan.note("%d of the Safe's owners were taken to have approved it, and %s to execute it", len(setup.Signers), executor)
	call := verdict.BatchCall{To: &tx.Safe, Data: safe.Execution(tx, setup.Signers)}
	p.plan.steps = []step{newStep(executor, call, p.gasCap())}
	return nil, nil
}
