package lookout

import (
	"context"
	"maps"
	"slices"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// findOrphaned returns the unbound reservations that look unused by their key's nonce, but whose verdict's block may have left the chain.
// The wallet's last transaction may have left with it, and the request may then have been sent with that one's nonce.
func (l *Lookout) findOrphaned(ctx context.Context, evidence ledger.Evidence, reservations []*ledger.Reservation) []ledger.Key {
	var unused []*ledger.Reservation
	var verdictIDs []string
	for _, r := range reservations {
		if r.IsUnbound() && r.FirstBlock != 0 && evidence.Answers.Use(r.Checks).Untouched {
			unused = append(unused, r)
			verdictIDs = append(verdictIDs, r.VerdictID())
		}
	}
	// A reservation whose block the node does not give counts as used, until a later look knows better.
	orphanedIDs := l.Orphaned(ctx, evidence.ChainID, nil, verdictIDs)
	var orphaned []ledger.Key
	for _, r := range unused {
		if slices.Contains(orphanedIDs, r.VerdictID()) {
			orphaned = append(orphaned, r.Key)
		}
	}
	return orphaned
}

// Orphaned implements sign.Lookout.
func (l *Lookout) Orphaned(ctx context.Context, chainID uint64, head *chain.Header, verdictIDs []string) []string {
	var orphaned []string
	blocks := map[string]verdict.BlockRef{}
	for _, id := range verdictIDs {
		block, err := l.blockOf(id)
		if err != nil {
			l.Log.Error("a reserved verdict could not be read", "err", err)
			orphaned = append(orphaned, id)
		} else if head == nil || !vouchesFor(head, block) {
			blocks[id] = block
		}
	}
	isOnChain := l.findOnChain(ctx, chainID, slices.Collect(maps.Values(blocks)))
	for id, block := range blocks {
		if !isOnChain[block] {
			orphaned = append(orphaned, id)
		}
	}
	return orphaned
}

// vouchesFor reports whether a head shows by itself that a block is on its chain.
func vouchesFor(head *chain.Header, block verdict.BlockRef) bool {
	return block.Hash == head.Hash || block.Hash == head.ParentHash
}

// blockOf returns the block that a verdict read.
func (l *Lookout) blockOf(verdictID string) (verdict.BlockRef, error) {
	sealed, err := l.Store.Verdict(verdictID)
	if err != nil {
		return verdict.BlockRef{}, err
	}
	var v struct {
		Evidence struct {
			Block verdict.BlockRef `json:"block"`
		} `json:"evidence"`
	}
	err = json.Unmarshal(sealed, &v)
	return v.Evidence.Block, err
}
