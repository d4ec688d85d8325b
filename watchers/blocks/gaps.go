package blocks

import (
	"context"
	"fmt"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// reportGap raises one alert for each kind of loss after a block.
func (w *watcher) reportGap(kind string, after blockRef, severity verdict.AlertSeverity, message string) error {
	event := fmt.Sprint("gap ", kind, " ", w.Network.ID, " ", after.Hash)
	alert := verdict.NewAlert(event, verdict.AlertWatcherGap, severity, w.Network.ID, message)
	w.Log.Warn(alert.Message)
	w.cursor.Since = nil
	w.reportProgress()
	return w.Store.Raise(alert)
}

// reportStateGap says what is lost with old state. Blocks and logs show all but the coin that code moves.
func (w *watcher) reportStateGap() error {
	message := fmt.Sprintf("The node of %s lacks the state of blocks after %d. Their transactions and logs are read, "+
		"but coin that left a Safe or smart account without a log would be missed: check their balances.",
		w.Network.Name, w.cursor.Pruned.Number)
	return w.reportGap("state", *w.cursor.Pruned, verdict.Warning, message)
}

// skipLost moves the cursor past blocks that the node no longer has. If that is
// not why the step failed, it returns cause.
func (w *watcher) skipLost(ctx context.Context, head *chain.Header, cause error) error {
	tip := w.cursor.tip().Number
	if uint64(head.Number) <= tip+lagDepth {
		return cause
	}
	tipErr := w.node.batch(ctx, chain.HeaderCall(tip, new(chain.Header)))
	if !chain.IsMissingState(tipErr) {
		return cause
	}
	lost := tip
	kept := uint64(head.Number)
	for kept-lost > 1 {
		middle := lost + (kept-lost)/2
		err := w.node.try(ctx, chain.HeaderCall(middle, new(chain.Header)))
		switch {
		case err == nil:
			kept = middle
		case chain.IsMissingState(err):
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
	message := fmt.Sprintf("Blocks %d to %d of %s were not read: the node no longer has them. "+
		"Check what the watched addresses did in them.", tip+1, resume.Number, w.Network.Name)
	if err := w.reportGap("blocks", w.cursor.tip(), verdict.Critical, message); err != nil {
		return err
	}
	// The node cannot confirm the blocks that were passed any more.
	w.cursor.Passed = nil
	return w.cursor.restartAt(refOf(resume))
}
