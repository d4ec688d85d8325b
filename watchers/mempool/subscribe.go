package mempool

import (
	"context"
	"errors"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const (
	topic = "newPendingTransactions"
	// Hashes that come this close together are looked up in one request.
	gatherTime = 5 * time.Millisecond
	maxGather  = 100
)

// subscribeOrPoll polls over HTTP for as long as the subscription is down.
func (w *watcher) subscribeOrPoll(ctx context.Context) error {
	subscribeErr := w.subscribe(ctx)
	if subscribeErr == nil || ctx.Err() != nil {
		return subscribeErr
	}
	if isUnsupported(subscribeErr) {
		return w.poll(ctx, methodRetryInterval, "; ws offers no usable subscription")
	}
	pollErr := w.poll(ctx, w.nextPause(), "; the subscription is down ("+subscribeErr.Error()+")")
	if isUnsupported(pollErr) {
		return subscribeErr
	}
	return pollErr
}

// subscribe returns nil when it is merely time for a new connection.
func (w *watcher) subscribe(ctx context.Context) error {
	sub, err := w.openSubscription(ctx)
	if err != nil {
		return err
	}
	defer sub.Close()
	swept := w.sweep(ctx)
	sweptAt := time.Now()
	if swept && !w.expectsTraffic() {
		w.Health.ReportWatching(w.Network, name, seesBefore+"by a subscription")
	}
	for {
		events, err := gather(ctx, sub, w.maxSilence())
		// On a quiet chain a dead connection looks like a live one, so it is replaced.
		if errors.Is(err, chain.ErrSilent) && !w.expectsTraffic() && swept {
			return nil
		}
		if err != nil {
			return err
		}
		txs, err := w.transactionsOf(ctx, events)
		if err != nil {
			return err
		}
		if !swept && time.Since(sweptAt) > w.maxSilence() {
			swept = w.sweep(ctx)
			sweptAt = time.Now()
		}
		w.queue.offer(txs)
		how := "by a subscription to whole transactions"
		if isHash(events[0]) {
			how = "by a subscription to hashes, each of which is looked up"
		}
		w.Health.ReportWatching(w.Network, name, seesBefore+how)
		w.pause = 0
	}
}

// openSubscription asks for whole transactions, and failing that for hashes.
func (w *watcher) openSubscription(ctx context.Context) (*chain.Subscription, error) {
	sub, err := w.Network.Subscribe(ctx, topic, true)
	if _, refused := errors.AsType[*chain.NodeError](err); refused || isUnsupported(err) {
		return w.Network.Subscribe(ctx, topic)
	}
	return sub, err
}

// gather waits for an event. If that is a hash, it adds those that follow closely.
func gather(ctx context.Context, sub *chain.Subscription, timeout time.Duration) ([]json.RawMessage, error) {
	first, err := sub.Next(ctx, timeout)
	if err != nil {
		return nil, err
	}
	events := []json.RawMessage{first}
	for isHash(first) && len(events) < maxGather {
		event, err := sub.Next(ctx, gatherTime)
		if errors.Is(err, chain.ErrSilent) {
			break
		}
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}
