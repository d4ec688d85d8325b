package guard

import (
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Reorged implements watchers.Sink. A live verdict that read a block which is gone, and is not used yet, is stale.
func (s Sightings) Reorged(ctx context.Context, chainID, from uint64) error {
	records := s.Service.store
	err := records.Update(func(tx store.Tx) error {
		book := tx.Ledger(s.Service.clock.Now())
		book.Reorganise(chainID, from)
		return errors.Join(book.Apply(), tx.Unmine(chainID, from))
	})
	if err != nil {
		return err
	}
	head, err := s.Chains[chainID].Head(ctx)
	if err != nil {
		return err
	}
	canonical := map[uint64]common.Hash{}
	for v, err := range records.AllVerdicts(verdict.Filter{ChainID: chainID, Decision: verdict.Safe, Since: s.Service.clock.Now().Add(-verdict.Lifetime)}) {
		if err != nil {
			return err
		}
		if !v.Authorises || v.Evidence.Block.Number < from {
			continue
		}
		number := v.Evidence.Block.Number
		if _, asked := canonical[number]; !asked && number <= uint64(head.Number) {
			header, err := s.Chains[chainID].HeaderByNumber(ctx, number)
			if err != nil {
				return err
			}
			canonical[number] = header.Hash
		}
		status, err := s.Service.Status(v.ID)
		if err == nil && status.Authorises && canonical[number] != v.Evidence.Block.Hash {
			alert := verdict.NewAlert("stale "+v.ID, verdict.AlertVerdictStale, verdict.Warning, chainID,
				fmt.Sprintf("The verdict %s read block %d, which has left the chain; ask again before sending: %s", v.ID, number, v.Summary))
			alert.Wallet, alert.VerdictID = v.Wallet, v.ID
			err = records.Raise(alert)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
