package ledger

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// The block watcher reports the loss of a block only if it has read that block. But Observe also goes by a head that
// the watcher has yet to reach, and by any head where no watcher runs. The ledger lists each such block that changed
// something, so that the lookout can find out whether it has stayed on the chain.

// Witness is a block on whose word reservations were changed, and whose loss no block watcher would report.
type Witness struct {
	verdict.BlockRef
	// At is when the ledger last went by it.
	At time.Time
}

// Witnesses returns a chain's witnesses, the lowest first.
func (l *Ledger) Witnesses(chainID uint64) []Witness {
	var witnesses []Witness
	prefix := witnessPrefix(chainID)
	for key := range l.keys(prefix) {
		name := []byte(key[len(prefix):])
		block := verdict.BlockRef{Number: binary.BigEndian.Uint64(name), Hash: common.BytesToHash(name[numberSize:])}
		witness := Witness{BlockRef: block}
		l.get(key, &witness.At)
		witnesses = append(witnesses, witness)
	}
	return witnesses
}

// Confirm forgets a witness that is final, or that the block watcher has since read. What it showed stands.
func (l *Ledger) Confirm(chainID uint64, block verdict.BlockRef) {
	l.delete(witnessKey(chainID, block))
}

// Disown undoes what Observe did on the word of a witness that is not known to be on the chain.
// Unlike Reorganise, it leaves alone what any other block has shown.
func (l *Ledger) Disown(chainID uint64, block verdict.BlockRef) {
	keys := slices.Collect(l.keys(journalKey(chainID, block.Number, evidenceName(block.Hash))))
	entries := l.takeEntries(keys)
	for _, entry := range entries {
		for i := range entry.Ended {
			// The watcher may have met its use while it was not reserved, so the want of a report no longer shows it unused.
			entry.Ended[i].Recognisable = false
		}
		for verdictID := range entry.States {
			// Any other state is the word of a later block, or says that the signature may be out, which still holds.
			a := l.Authorisation(verdictID)
			if a == nil || a.State != Lapsed {
				delete(entry.States, verdictID)
			}
		}
	}
	l.undoAll(entries, block.Number)
	l.delete(witnessKey(chainID, block))
}

// evidenceName starts the names of the journal's entries for what Observe took from a block.
func evidenceName(block common.Hash) string {
	return "evidence " + string(block[:])
}
