package lookout

import (
	"context"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// findOrphaned returns the unbound reservations that look unused by their key's nonce, but whose verdict's block may have left the chain.
// The wallet's last transaction may have left with it, and the request may then have been sent with that one's nonce.
func (l *Lookout) findOrphaned(ctx context.Context, evidence ledger.Evidence, reservations []*ledger.Reservation) []ledger.Key {
	var orphaned []ledger.Key
	blocks := map[ledger.Key]verdict.BlockRef{}
	headers := map[uint64]*chain.Header{}
	var calls []*chain.Call
	for _, r := range reservations {
		if !r.IsUnbound() || r.FirstBlock == 0 || !evidence.Answers.Use(r.Checks).Untouched {
			continue
		}
		block, err := l.blockOf(r.VerdictID())
		if err != nil {
			l.Log.Error("a reserved verdict could not be read", "err", err)
			orphaned = append(orphaned, r.Key)
			continue
		}
		blocks[r.Key] = block
		if headers[block.Number] == nil {
			headers[block.Number] = new(chain.Header)
			calls = append(calls, chain.HeaderCall(block.Number, headers[block.Number]))
		}
	}
	if len(calls) == 0 {
		return orphaned
	}
	// A header that the node does not give matches no block. Its reservation then counts as used, until a later look knows better.
	l.logNodeError(l.Chains[evidence.ChainID].Try(ctx, calls...))
	for key, block := range blocks {
		if headers[block.Number].Hash != block.Hash {
			orphaned = append(orphaned, key)
		}
	}
	return orphaned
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
