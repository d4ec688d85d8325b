package mempool

import (
	"context"
	"encoding/json"
	"errors"
	"time"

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
	broke := w.subscribe(ctx)
	if broke == nil || ctx.Err() != nil {
		return broke
	}
	if lacking(broke) {
		return w.poll(ctx, askAgain, "; ws offers no usable subscription")
	}
	if err := w.poll(ctx, w.nextPause(), "; the subscription is down ("+broke.Error()+")"); !lacking(err) {
		return err
	}
	return broke
}

// subscribe returns nil when it is merely time for a new connection.
func (w *watcher) subscribe(ctx context.Context) error {
	sub, err := w.openSubscription(ctx)
	if err != nil {
		return err
	}
	defer sub.Close()
	swept, sweptAt := w.sweep(ctx), time.Now()
	if swept && !w.busy() {
		w.Health.Sees(w.Network, name, before+"by a subscription")
	}
	for {
		events, err := gather(ctx, sub, w.patience())
		// On a quiet chain a dead connection looks like a live one, so it is replaced.
		if errors.Is(err, chain.ErrSilent) && !w.busy() && swept {
			return nil
		} else if err != nil {
			return err
		}
		txs, err := w.bodies(ctx, events)
		if err != nil {
			return err
		}
		if !swept && time.Since(sweptAt) > w.patience() {
			swept, sweptAt = w.sweep(ctx), time.Now()
		}
		w.queue.offer(txs)
		how := "by a subscription to whole transactions"
		if isHash(events[0]) {
			how = "by a subscription to hashes, each of which is looked up"
		}
		w.Health.Sees(w.Network, name, before+how)
		w.pause = 0
	}
}

// openSubscription asks for whole transactions, and failing that for hashes.
func (w *watcher) openSubscription(ctx context.Context) (*chain.Subscription, error) {
	sub, err := w.Network.Subscribe(ctx, topic, true)
	if _, refused := errors.AsType[*chain.NodeError](err); refused || lacking(err) {
		return w.Network.Subscribe(ctx, topic)
	}
	return sub, err
}

func gather(ctx context.Context, sub *chain.Subscription, patience time.Duration) ([]json.RawMessage, error) {
	first, err := sub.Next(ctx, patience)
	if err != nil {
		return nil, err
	}
	events := []json.RawMessage{first}
	for isHash(first) && len(events) < maxGather {
		event, err := sub.Next(ctx, gatherTime)
		if errors.Is(err, chain.ErrSilent) {
			break
		} else if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}
