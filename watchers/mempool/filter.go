package mempool

import (
	"context"
	"fmt"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// filter is a pending filter on the node. Its first read installs it.
type filter struct {
	*watcher
	id json.RawMessage

	swept   bool
	sweptAt time.Time
}

func (f *filter) source() source {
	return source{how: seesBefore + "by polling a pending filter", read: f.read}
}

func (f *filter) read(ctx context.Context) ([]chain.Transaction, error) {
	fresh := f.id == nil
	if fresh {
		if err := f.install(ctx); err != nil {
			return nil, err
		}
	}
	if !f.swept && time.Since(f.sweptAt) > f.maxSilence() {
		f.swept = f.sweep(ctx)
		f.sweptAt = time.Now()
	}
	reply := f.ask(ctx, "eth_getFilterChanges", f.id)
	var events []json.RawMessage
	switch {
	case reply.Err != nil:
		return nil, reply.Err
	case reply.Failed != nil && fresh:
		// A filter that is lost at once is behind a load balancer, where each call meets another node.
		return nil, errUnusable
	case reply.Failed != nil:
		return nil, fmt.Errorf("the pending filter on %s: %w", f.Network.Name, reply.Failed)
	case json.Unmarshal(reply.Result, &events) != nil:
		return nil, errUnusable
	}
	return f.transactionsOf(ctx, events)
}

func (f *filter) install(ctx context.Context) error {
	const method = "eth_newPendingTransactionFilter"
	reply := f.ask(ctx, method, json.RawMessage("true"))
	switch {
	case reply.Failed == nil:
		f.id = reply.Result
		return reply.Err
	case f.public:
		// Without the parameter the filter would give hashes, and a public endpoint cannot look them all up.
		return errUnusable
	default:
		return f.Try(ctx, &chain.Call{Method: method, Result: &f.id, Optional: true})
	}
}

// remove spares the node from collecting its whole mempool for nobody.
func (f *filter) remove(ctx context.Context) {
	if f.id != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		f.ask(ctx, "eth_uninstallFilter", f.id)
	}
}

func (w *watcher) ask(ctx context.Context, method string, params ...json.RawMessage) chain.Reply {
	return w.Forward(ctx, chain.Question{Method: method, Params: params})[0]
}
