package mempool

import (
	"context"
	"errors"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/watchers"
)

// Probe tries Run's sources once, and says how it would watch, or why it would
// rest. Of c it needs only the client and the policy.
func Probe(ctx context.Context, c watchers.Chain) (state watchers.State, how string) {
	w := &watcher{Chain: c, public: c.Network.IsPublic()}
	if why := w.whyIdle(c.Watched()); why != "" {
		return watchers.Off, why
	}
	if c.Network.Stack.Pending == chain.SequencerFeed {
		feed, err := c.Network.OpenFeed(ctx, 0)
		if err != nil {
			return watchers.Failing, err.Error()
		}
		feed.Close()
		return watchers.Watching, seesAfter + "by the sequencer feed"
	}
	sources := w.snapshots()
	if c.Network.Stack.Pending == chain.PublicMempool {
		if c.Network.WS != "" {
			if sub, err := w.openSubscription(ctx); err == nil {
				sub.Close()
				return watchers.Watching, seesBefore + "by a subscription"
			}
		}
		f := &filter{watcher: w, swept: true}
		defer f.remove(ctx)
		sources = append([]source{f.source()}, sources...)
	}
	failure := errors.New("the node offers no usable way to see pending transactions, so they are seen only once mined")
	for _, candidate := range sources {
		_, err := candidate.read(ctx)
		if err == nil {
			return watchers.Watching, candidate.how
		}
		if !isUnsupported(err) {
			failure = err
		}
	}
	return watchers.Failing, failure.Error()
}
