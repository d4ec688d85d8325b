package blocks

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// thin drops the logs of transactions that the sink would not judge. Each costs a
// receipt, so a token's contract that an agent added would leave the watcher ever further behind.
func (w *watcher) thin(logs []chain.MinedLog) []chain.MinedLog {
	current, wanted := w.Policy.Load(), map[common.Hash]bool{}
	if len(current.Watched) == 0 {
		return logs
	}
	for _, address := range w.watched {
		added, filters := current.OnlyWatches(w.Network.ID, address), filtersFor([]common.Address{address})
		inBlock, counted := map[common.Hash]int{}, map[common.Hash]bool{}
		for _, log := range logs {
			if counted[log.TxHash] || !slices.ContainsFunc(filters, func(f chain.LogFilter) bool { return f.Matches(log.Log) }) {
				continue
			}
			// One more than is judged tells the sink that there is a gap.
			if !added || inBlock[log.BlockHash] <= watchers.MostAddedInBlock {
				wanted[log.TxHash] = true
			}
			counted[log.TxHash] = true
			inBlock[log.BlockHash]++
		}
	}
	return slices.DeleteFunc(logs, func(log chain.MinedLog) bool { return !wanted[log.TxHash] })
}

// startAdded takes an address that an agent has added since the tip as it is at the head. A
// pruned node cannot say what it was at the tip, and for that alone every block would be read.
func (w *watcher) startAdded(head *chain.Header, latest accounts) error {
	if len(w.cursor.Accounts) == 0 {
		return nil // every address is unknown
	}
	for address, now := range latest {
		if w.cursor.Accounts[address] != nil || !w.Policy.Load().OnlyWatches(w.Network.ID, address) {
			continue
		}
		if now.Nonce > 0 || now.HasCode { // any other has done nothing yet
			err := w.gap("added "+address.Hex(), w.cursor.tip(), verdict.Warning, "%s was added while the watcher of %s was behind, and the node lacks old state: "+
				"up to block %d, what it did without a log may be missed.", address, w.Network.Name, head.Number)
			if err != nil {
				return err
			}
		}
		w.cursor.Accounts[address] = now
	}
	return nil
}
