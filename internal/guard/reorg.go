package guard

import (
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Reorged implements watchers.Sink. It undoes what the blocks from firstBlock on had shown, and reports the verdicts that read them.
func (s Sightings) Reorged(ctx context.Context, chainID, firstBlock uint64) error {
	err := s.Service.store.Update(func(tx store.Tx) error {
		book := tx.Ledger(s.Service.clock.Now())
		book.Reorganise(chainID, firstBlock)
		return errors.Join(book.Apply(), tx.Unmine(chainID, firstBlock), tx.UndoMovements(chainID, firstBlock))
	})
	if err != nil {
		return err
	}
	return s.reportStaleVerdicts(ctx, chainID, firstBlock)
}

// reportStaleVerdicts raises an alert for each live verdict that read a block which is gone, and that is not used yet.
func (s Sightings) reportStaleVerdicts(ctx context.Context, chainID, firstBlock uint64) error {
	client := s.Chains[chainID]
	head, err := client.Head(ctx)
	if err != nil {
		return err
	}
	// A block above the head has no entry here, so its hash matches none.
	canonical := map[uint64]common.Hash{}
	live := verdict.Filter{ChainID: chainID, Decision: verdict.Safe, Since: s.Service.clock.Now().Add(-verdict.Lifetime)}
	for v, err := range s.Service.store.AllVerdicts(live) {
		if err != nil {
			return err
		}
		if !v.Authorises || v.Evidence.Block.Number < firstBlock {
			continue
		}
		number := v.Evidence.Block.Number
		_, isKnown := canonical[number]
		if !isKnown && number <= uint64(head.Number) {
			header, err := client.HeaderByNumber(ctx, number)
			if err != nil {
				return err
			}
			canonical[number] = header.Hash
		}
		if err := s.reportIfStale(chainID, v, canonical[number]); err != nil {
			return err
		}
	}
	return nil
}

// reportIfStale takes the hash that the chain now has at the height which the verdict read.
func (s Sightings) reportIfStale(chainID uint64, v *verdict.Verdict, canonical common.Hash) error {
	status, err := s.Service.Status(v.ID)
	if err != nil {
		return err
	}
	if !status.Authorises || canonical == v.Evidence.Block.Hash {
		return nil
	}
	message := fmt.Sprintf("The verdict %s read block %d, which has left the chain; ask again before sending: %s",
		v.ID, v.Evidence.Block.Number, v.Summary)
	alert := verdict.NewAlert("stale "+v.ID, verdict.AlertVerdictStale, verdict.Warning, chainID, message)
	alert.Wallet = v.Wallet
	alert.VerdictID = v.ID
	alert.Agent = v.Agent
	return s.Service.store.Raise(alert)
}
