package ledger

import "github.com/ethereum/go-ethereum/common"

// NoteGap notes a gap: what an account did in a block could not be read. Its reservations from
// before then can no longer be ended on the grounds that the watcher saw nothing leave.
func (l *Ledger) NoteGap(chainID uint64, account common.Address, block uint64) {
	l.put(gapKey(chainID, account), max(block, l.lastGap(chainID, account)))
}

// NoteCoinGap notes a gap in the coin alone: some that an account paid in a block may not have been booked, although the block was traced.
func (l *Ledger) NoteCoinGap(chainID uint64, account common.Address, block uint64) {
	l.put(coinGapKey(chainID, account), max(block, l.lastCoinGap(chainID, account)))
}

// lastGap returns the highest block that was given to NoteGap, or zero if there is none.
func (l *Ledger) lastGap(chainID uint64, account common.Address) uint64 {
	var block uint64
	l.get(gapKey(chainID, account), &block)
	return block
}

// lastCoinGap returns the highest block that was given to NoteCoinGap, or zero if there is none.
func (l *Ledger) lastCoinGap(chainID uint64, account common.Address) uint64 {
	var block uint64
	l.get(coinGapKey(chainID, account), &block)
	return block
}
