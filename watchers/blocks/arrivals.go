package blocks

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// What arrives in a wallet needs no verdict, and anyone can send it. So an arrival costs no receipt, and no search of old state.

// isBooked reports whether what arrives at an address is kept.
func (w *watcher) isBooked(address common.Address) bool {
	return w.Books != nil && w.Policy.Load().HasWallet(w.Network.ID, address)
}

// splitLogs parts the logs that call for a verdict from the transfers to the operator's wallets. One log can be both.
func (w *watcher) splitLogs(logs []chain.MinedLog) (judged, arrivals []chain.MinedLog) {
	type place struct {
		tx    common.Hash
		index uint64
	}
	filters := filtersFor(w.watched)
	// A log comes once for each filter that it matches.
	isTaken := map[place]bool{}
	for _, log := range logs {
		if matchesAny(filters, log.Log) {
			judged = append(judged, log)
		}
		at := place{tx: log.TxHash, index: uint64(log.Index)}
		if log.IsTransfer() && log.Amount().Sign() > 0 && !isTaken[at] && w.isBooked(common.BytesToAddress(log.Topics[2][:])) {
			isTaken[at] = true
			arrivals = append(arrivals, log)
		}
	}
	return judged, arrivals
}

// addArrivals comes last, since a block that is a candidate for no other reason needs only its header.
func (s *scan) addArrivals() error {
	for _, log := range s.arrivals {
		number := uint64(log.BlockNumber)
		if err := s.checkAsked(log); err != nil {
			return err
		}
		if s.found[number] == nil {
			s.add(number).needsOnlyHeader = true
		}
		s.found[number].arrivalLogs = append(s.found[number].arrivalLogs, log)
	}
	return nil
}

// hasGained reports whether one of the operator's wallets may hold more of the coin than at the cursor.
func (w *watcher) hasGained(latest accounts) bool {
	for address, now := range latest {
		was := w.cursor.Accounts[address]
		if w.isBooked(address) && (was == nil || now.Balance.ToInt().Cmp(was.Balance.ToInt()) > 0) {
			return true
		}
	}
	return false
}

// coinSentIn returns the coin that a block's transactions offer the operator's wallets, unless the chain logs that.
func (s *scan) coinSentIn(block chain.Block) []watchers.Arrival {
	if s.Network.LogsCoin(&block.Header) {
		return nil
	}
	var arrivals []watchers.Arrival
	for _, tx := range block.Transactions {
		if tx.To != nil && tx.Value != nil && tx.Value.ToInt().Sign() > 0 && s.isBooked(*tx.To) {
			transfer := verdict.Transfer{From: tx.From, To: *tx.To, Amount: verdict.NewAmount(tx.Value.ToInt())}
			arrivals = append(arrivals, watchers.Arrival{TxHash: tx.Hash, Transfer: transfer})
		}
	}
	return arrivals
}

// arrivalsOf returns all the arrivals of a candidate that has been read.
func (s *scan) arrivalsOf(found *candidate) ([]watchers.Arrival, error) {
	arrivals := found.coinSent
	for _, log := range found.arrivalLogs {
		if log.BlockHash != found.block.Hash {
			return nil, chain.ErrReorged
		}
		transfer, _ := s.Network.TransferIn(log.Log)
		arrivals = append(arrivals, watchers.Arrival{TxHash: log.TxHash, Transfer: transfer, IsLogged: true})
	}
	return arrivals, nil
}

// reportBalances gives the books the balances at the tip, if they were read.
func (w *watcher) reportBalances(ctx context.Context) error {
	tip := w.cursor.tip()
	if w.Books == nil || w.cursor.AccountsAt != tip.Hash {
		return nil
	}
	var balances []watchers.Balance
	for address, since := range w.cursor.Since {
		if state := w.cursor.Accounts[address]; state != nil {
			balances = append(balances, watchers.Balance{Wallet: address, Since: since, Amount: verdict.NewAmount(state.Balance.ToInt())})
		}
	}
	return w.Books.Reached(ctx, w.Network.ID, verdict.BlockRef{Number: tip.Number, Hash: tip.Hash}, balances)
}
