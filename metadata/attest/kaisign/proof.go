package kaisign

import (
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// Proof returns a target's leaf in the tree of generation C0 or C, which is
// zero if its slot is free, and the siblings of that slot, root side first.
// Without a seed, it works only if the registry's tree began empty.
func (r *Registry) Proof(ctx context.Context, state *chain.State, t Target) (leaf common.Hash, siblings []common.Hash, err error) {
	generation, err := r.Generation(ctx, state)
	if err != nil {
		return leaf, nil, err
	}
	replay := r.replay
	if replay == nil {
		replay = newReplay(&Seed{registry: r.address, chainID: state.Network.ID, fromBlock: r.firstBlock(state.Head)})
	}
	slot := generation.slot(t)
	current, _, err := replay.read(ctx, state, r, slot)
	if errors.Is(err, errDiverged) && r.replay == nil {
		err = errors.New("its tree holds imported entries, and metadata.kaisign.seed is not set")
	}
	if err != nil {
		return leaf, nil, fmt.Errorf("rebuild the tree of the KaiSign registry %s: %w", r.address, err)
	}
	return current.get(slot), current.siblings(slot), nil
}
