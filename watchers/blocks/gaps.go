package blocks

import (
	"context"
	"fmt"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// gap raises one alert for each kind of loss after a block.
func (w *watcher) gap(kind string, after mark, severity verdict.AlertSeverity, format string, args ...any) error {
	event := fmt.Sprint("gap ", kind, " ", w.Network.ID, " ", after.Hash)
	alert := verdict.NewAlert(event, verdict.AlertWatcherGap, severity, w.Network.ID, fmt.Sprintf(format, args...))
	w.Log.Warn(alert.Message)
	w.cursor.Since = nil
	w.tellProgress()
	return w.Store.Raise(alert)
}

// stateGap says what is lost with old state. Blocks and logs show all but the coin that code moves.
func (w *watcher) stateGap() error {
	return w.gap("state", *w.cursor.Pruned, verdict.Warning, "The node of %s lacks the state of blocks after %d. Their transactions and logs are read, "+
		"but coin that left a Safe or smart account without a log would be missed: check their balances.", w.Network.Name, w.cursor.Pruned.Number)
}

// skipLost moves the cursor past blocks that the node no longer has. If that is
// not why the step failed, it returns cause.
func (w *watcher) skipLost(ctx context.Context, head *chain.Header, cause error) error {
	tip := w.cursor.tip().Number
	if uint64(head.Number) <= tip+lagDepth || !chain.Lacks(w.node.batch(ctx, chain.HeaderCall(tip, new(chain.Header)))) {
		return cause
	}
	lost, kept := tip, uint64(head.Number)
	for kept-lost > 1 {
		middle := lost + (kept-lost)/2
		switch err := w.node.try(ctx, chain.HeaderCall(middle, new(chain.Header))); {
		case err == nil:
			kept = middle
		case chain.Lacks(err):
			lost = middle
		default:
			return cause
		}
	}
	// The node goes on pruning, so its very oldest block will soon be gone too.
	resume, err := w.node.ancestor(ctx, head, kept+(uint64(head.Number)-kept)/100)
	if err != nil {
		return cause
	}
	err = w.gap("blocks", w.cursor.tip(), verdict.Critical, "Blocks %d to %d of %s were not read: the node no longer has them. "+
		"Check what the watched addresses did in them.", tip+1, resume.Number, w.Network.Name)
	if err != nil {
		return err
	}
	w.cursor.Passed = nil // the node cannot confirm them any more
	return w.cursor.restartAt(markOf(resume))
}
