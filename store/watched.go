package store

import (
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Span is a time in which the block watcher followed a wallet with no gap.
type Span struct {
	// Since is the block after which it did, which tells one span from the next.
	Since uint64    `json:"since"`
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
}

// Spans returns the times in which a wallet was followed on a chain, oldest first.
func (v View) Spans(chainID uint64, wallet common.Address) ([]Span, error) {
	return get[[]Span](v.spending(), chainKey(watchedTable, chainID, wallet[:]))
}

// NoteWatched extends a wallet's last span to the end of the given one, or adds that if it is another.
func (tx Tx) NoteWatched(chainID uint64, wallet common.Address, span Span) error {
	spans, err := tx.Spans(chainID, wallet)
	if err != nil {
		return err
	}
	last := len(spans) - 1
	switch {
	case last >= 0 && spans[last].Since == span.Since:
		if !span.To.After(spans[last].To) {
			return nil
		}
		spans[last].To = span.To
	case last >= 0 && spans[last].From.Equal(spans[last].To):
		// A long gap ends a span at every step, and an empty one says nothing.
		spans[last] = span
	default:
		spans = append(spans, span)
	}
	return put(tx.spending(), chainKey(watchedTable, chainID, wallet[:]), spans)
}
