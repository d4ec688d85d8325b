package blocks

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// limitAddedLogs drops the logs of transactions that the sink would not judge. Each costs a
// receipt, so a token's contract that an agent added would leave the watcher ever further behind.
func (w *watcher) limitAddedLogs(logs []chain.MinedLog) []chain.MinedLog {
	current := w.Policy.Load()
	wanted := map[common.Hash]bool{}
	if len(current.Watched) == 0 {
		return logs
	}
	for _, address := range w.watched {
		isAdded := current.OnlyWatches(w.Network.ID, address)
		filters := filtersFor([]common.Address{address})
		txsInBlock := map[common.Hash]int{}
		isCounted := map[common.Hash]bool{}
		for _, log := range logs {
			if isCounted[log.TxHash] || !matchesAny(filters, log.Log) {
				continue
			}
			// One more than is judged tells the sink that there is a gap.
			if !isAdded || txsInBlock[log.BlockHash] <= watchers.MaxAddedInBlock {
				wanted[log.TxHash] = true
			}
			isCounted[log.TxHash] = true
			txsInBlock[log.BlockHash]++
		}
	}
	return slices.DeleteFunc(logs, func(log chain.MinedLog) bool { return !wanted[log.TxHash] })
}

// startAdded takes an address that an agent has added since the tip as it is at the head. A
// pruned node cannot say what it was at the tip, and for that alone every block would be read.
func (w *watcher) startAdded(head *chain.Header, latest accounts) error {
	if len(w.cursor.Accounts) == 0 {
		// Every address is unknown, so there is no telling which were added.
		return nil
	}
	for address, now := range latest {
		if w.cursor.Accounts[address] != nil || !w.Policy.Load().OnlyWatches(w.Network.ID, address) {
			continue
		}
		// An address with no nonce and no code has done nothing yet.
		if now.Nonce > 0 || now.HasCode {
			message := fmt.Sprintf("%s was added while the watcher of %s was behind, and the node lacks old state: "+
				"up to block %d, what it did without a log may be missed.", address, w.Network.Name, head.Number)
			if err := w.reportGap("added "+address.Hex(), w.cursor.tip(), verdict.Warning, message); err != nil {
				return err
			}
		}
		w.cursor.Accounts[address] = now
	}
	return nil
}
