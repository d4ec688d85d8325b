package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

const (
	lookGap = 500 * time.Millisecond
	// absenceTime is how long a stage may have no worker before callers are refused.
	absenceTime = 4 * time.Second
)

// own makes the queues, and keeps them until the pipeline stops.
func (p *Pipeline) own(ctx context.Context) error {
	var making errgroup.Group
	for _, q := range queues {
		making.Go(func() error { return p.createPatiently(ctx, q) })
	}
	if err := making.Wait(); err != nil {
		return err
	}
	reports, err := p.JetStream.Conn().Subscribe(failedSubject, p.hear)
	if err != nil {
		return Plain(err)
	}
	last, _ := p.look() // a failure counts as a change
	p.workers.Go(func() {
		p.keep(last)
		_ = reports.Unsubscribe() // it fails only if the connection has gone
	})
	return nil
}

// createPatiently waits for a cluster that has only just started.
func (p *Pipeline) createPatiently(ctx context.Context, q queue) error {
	const (
		unavailable = 503
		noPeers     = 10005
	)
	for giveUp := time.Now().Add(ElectionTime); ; {
		err := p.create(ctx, q)
		if err == nil {
			return nil
		}
		refusal, refused := errors.AsType[*jetstream.APIError](err)
		if refused && refusal.Code != unavailable && refusal.ErrorCode != noPeers || time.Now().After(giveUp) || !pause(ctx, retryGap) {
			return fmt.Errorf("make the %s queue: %w; check that the account has JetStream, with room for nats.replicas", q.stage, Plain(err))
		}
	}
}

// sighting is the state of every queue, in the order of queues.
type sighting struct {
	consumers  []*jetstream.ConsumerInfo
	reconnects uint64
}

// look makes again whatever has vanished, and counts that as a failure.
func (p *Pipeline) look() (*sighting, error) {
	s := &sighting{make([]*jetstream.ConsumerInfo, len(queues)), p.JetStream.Conn().Stats().Reconnects}
	var asking errgroup.Group
	for i, q := range queues {
		asking.Go(func() error {
			consumer, err := p.consumer(p.life, q)
			if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrConsumerNotFound) {
				_ = p.create(p.life, q) // the next look tells
			}
			if err != nil {
				return fmt.Errorf("the %s queue: %w", q.stage, Plain(err))
			}
			s.consumers[i] = consumer.CachedInfo()
			return nil
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	return s, nil
}

// follows reports whether no job can have been lost since an earlier sighting.
func (s *sighting) follows(last *sighting) bool {
	return last != nil && s.reconnects == last.reconnects && slices.EqualFunc(s.consumers, last.consumers, func(now, then *jetstream.ConsumerInfo) bool {
		return now.Delivered.Consumer >= then.Delivered.Consumer
	})
}

// keep sends the open orders again once the queues are back from any trouble, since they may have come back empty.
func (p *Pipeline) keep(last *sighting) {
	absent := map[queue]time.Time{} // since when nobody has been pulling
	for pause(p.life, lookGap) {
		now, err := p.look()
		switch {
		case err != nil:
			if clear(absent); last != nil && p.life.Err() == nil {
				p.Log.Warn("jobs wait for a queue", "err", err)
			}
		case !now.follows(last):
			p.Log.Info("the queues are back")
			for _, o := range p.orders() {
				p.workers.Go(func() { p.send(o.timeUp, o) })
			}
		default:
			p.callRoll(now, absent)
		}
		last = now
	}
}

// callRoll finds a stage that no process runs, and tells those who would wait for it in vain.
func (p *Pipeline) callRoll(now *sighting, absent map[queue]time.Time) {
	var unattended *string
	for i, q := range queues {
		switch since, wasAbsent := absent[q]; {
		case now.consumers[i].NumWaiting > 0 || p.workOf(q.stage) != nil:
			delete(absent, q)
		case !wasAbsent:
			absent[q] = time.Now()
		case time.Since(since) > absenceTime:
			unattended = &q.stage
		}
	}
	p.unattended.Store(unattended)
	if err := p.Attended(); err != nil {
		for _, o := range p.orders() {
			if !o.claimed.Load() {
				p.deliver(o, nil, err)
			}
		}
	}
}

// Attended fails while some stage is run by no process.
func (p *Pipeline) Attended() error {
	if stage := p.unattended.Load(); stage != nil {
		return fmt.Errorf("no worker runs %s; start one with clearwatch run --roles %[1]s", *stage)
	}
	return nil
}

func (p *Pipeline) orders() []*order {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.byTicket))
}
