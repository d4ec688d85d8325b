package blocks

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/watchers"
)

// noteFollowed starts the count for an account that has just been followed for its first step, and ends it for one that is gone.
func (w *watcher) noteFollowed() {
	current := w.Policy.Load()
	since := map[common.Address]uint64{}
	for _, address := range w.watched {
		if !current.HasWallet(w.Network.ID, address) {
			// Nothing is booked for an address that an agent added.
			continue
		}
		first, isKnown := w.cursor.Since[address]
		if !isKnown {
			first = w.cursor.tip().Number
			w.cursor.markDirty()
		}
		since[address] = first
	}
	w.cursor.Since = since
	if w.cursor.CoinSeenSince == nil {
		w.cursor.CoinSeenSince = new(w.cursor.tip().Number)
	}
}

func (w *watcher) noteActive(txs []chain.MinedTx) {
	for _, address := range w.watched {
		namesAddress := func(log chain.Log) bool { return log.Names(address) }
		isActive := slices.ContainsFunc(txs, func(tx chain.MinedTx) bool {
			return tx.Transaction.From == address || slices.ContainsFunc(tx.Receipt.Logs, namesAddress)
		})
		if isActive && !slices.Contains(w.active, address) {
			w.active = append(w.active, address)
		}
	}
}

// reportProgress tells Passed how far the watcher has got. It may share the cursor's map, which is replaced and never changed.
func (w *watcher) reportProgress() {
	if w.Passed != nil {
		tip := w.cursor.tip()
		w.Passed(w.Network.ID, watchers.Progress{
			Hash:          tip.Hash,
			Number:        tip.Number,
			Since:         w.cursor.Since,
			CoinSeenSince: *cmp.Or(w.cursor.CoinSeenSince, &tip.Number),
			Active:        w.active,
		})
	}
	w.active = nil
}

// forgetProgress takes back the last block, which has left the chain and must not be asked about any more.
func (w *watcher) forgetProgress() {
	if w.Passed != nil {
		w.Passed(w.Network.ID, watchers.Progress{})
	}
}
