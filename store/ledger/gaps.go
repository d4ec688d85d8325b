package ledger

import "github.com/ethereum/go-ethereum/common"

// Miss notes that what an account did in a block could not be read. Its reservations from
// before then can no longer be ended on the grounds that the watcher saw nothing leave.
func (l *Ledger) Miss(chainID uint64, account common.Address, block uint64) {
	l.put(gapKey(chainID, account), max(block, l.lastGap(chainID, account)))
}

// MissCoin notes that some of the coin that an account paid in a block may not have been booked, although the block was traced.
func (l *Ledger) MissCoin(chainID uint64, account common.Address, block uint64) {
	l.put(coinGapKey(chainID, account), max(block, l.lastCoinGap(chainID, account)))
}

func coinGapKey(chainID uint64, account common.Address) string {
	return gapKey(chainID, account) + "coin"
}

func (l *Ledger) lastCoinGap(chainID uint64, account common.Address) uint64 {
	var block uint64
	l.get(coinGapKey(chainID, account), &block)
	return block
}

func gapKey(chainID uint64, account common.Address) string {
	return gapsTable + numberKey(chainID) + string(account[:])
}

func (l *Ledger) lastGap(chainID uint64, account common.Address) uint64 {
	var block uint64
	l.get(gapKey(chainID, account), &block)
	return block
}
