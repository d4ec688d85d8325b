package simulate

import (
	"bytes"
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// runPastGuard runs a Safe transaction that has failed again, with a guard that allows everything. A guard may want a
// co-signer's signature or a certain executor, which no simulation can supply. If it still fails, the first result stands.
func (s *simulation) runPastGuard(ctx context.Context, refused *job.Simulation) (*job.Simulation, error) {
	tx := s.subject.SafeTx
	word, err := s.state.Storage(ctx, chain.Slot{Address: tx.Safe, Key: safe.GuardSlot})
	if err != nil {
		return nil, err
	}
	guard := common.BytesToAddress(word[:])
	// What a call to the guard itself does could not be seen without its code.
	if guard == (common.Address{}) || guard == tx.To || guard == tx.Safe || bytes.Contains(tx.Data, guard[:]) {
		return refused, nil
	}
	// The guard's code is replaced and its slot is kept, so that a change of the guard still shows.
	s.plan.override(guard, func(o *chain.Override) { o.Code = &hexutil.Bytes{byte(vm.STOP)} })
	s.plan.note("the Safe's guard %s was taken to allow it", guard)
	result, err := s.run(ctx)
	if err != nil {
		return nil, err
	}
	if result.Revert != "" {
		return refused, nil
	}
	result.GuardRefusal = refused.Revert
	result.Seen.Texts = append(result.Seen.Texts, refused.Seen.Texts...)
	return result, nil
}
