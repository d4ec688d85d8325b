package simulate

import (
	"context"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// planSafe executes a Safe transaction that may have no signatures yet. Enough
// owners are made to have approved its hash, which unlike a lowered threshold
// leaves all that the transaction can see as it is, and the guard in place.
func (s *simulation) planSafe(ctx context.Context) (*job.Simulation, error) {
	tx := s.subject.SafeTx
	setup, err := safe.ReadSetup(ctx, s.state, tx.Safe)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tx.Safe, err)
	}
	if nonce, advanced := s.plan.overrides[tx.Safe].StateDiff[safe.NonceSlot]; advanced {
		setup.Nonce = nonce
	}
	switch next := verdict.NewAmount(setup.Nonce.Big()); tx.Nonce.Cmp(next) {
	case -1:
		return refused("nonce %s is already used; the Safe's next is %s", tx.Nonce, next), nil
	case 1:
		s.plan.early = true
		s.plan.setSlot(tx.Safe, safe.NonceSlot, common.BigToHash(tx.Nonce.Big()))
		s.plan.note("nonce %s ran without the Safe's transactions before it, from nonce %s on", tx.Nonce, next)
	}
	hash := safe.Hash(tx, s.subject.ChainID, s.job.Versions.Safe)
	for _, owner := range setup.Signers {
		s.plan.setSlot(tx.Safe, safe.ApprovalSlot(owner, hash), common.Hash{31: 1})
	}
	s.plan.note("%d of the Safe's owners were taken to have approved it, and %s to execute it", len(setup.Signers), setup.Signers[0])
	s.plan.steps = []step{s.step(setup.Signers[0], verdict.BatchCall{To: &tx.Safe, Data: safe.Execution(tx, setup.Signers)})}
	return nil, nil
}

// safeNonceQueries ask each Safe whose signed transaction the request carries for its nonce. Not every engine sees storage.
func (s *simulation) safeNonceQueries() []chain.Query {
	var queries []chain.Query
	for _, account := range s.job.Meaning.SignedSafes {
		queries = append(queries, safe.NonceQuery(account))
	}
	return queries
}

// safeNoncesUsed reads the answers to safeNonceQueries.
func (s *simulation) safeNoncesUsed(run *run, answers comparison) map[common.Address]job.NonceRange {
	used := map[common.Address]job.NonceRange{}
	for _, query := range s.safeNonceQueries() {
		first, _ := answers.before[query].Number() // A Safe that the run creates starts at zero.
		next, answered := answers.after[query].Number()
		if !answered { // The run has replaced its code, which takes at least one transaction.
			next = new(big.Int).Add(first, common.Big1)
		}
		if next.Cmp(first) > 0 {
			used[query.To] = job.NonceRange{First: verdict.NewAmount(first), Next: verdict.NewAmount(next), FirstHash: run.firstExecution(query.To)}
		}
	}
	return used
}

// firstExecution returns the hash of the first transaction that a Safe says it executed, or zero.
func (r *run) firstExecution(account common.Address) common.Hash {
	for _, log := range r.logs {
		if job.IsExecution(chain.Log(log), account) {
			return chain.Log(log).First()
		}
	}
	return common.Hash{}
}
