package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/clearwatch/clearwatch/internal/clock"
)

const (
	// snapshotInterval is how often the owner looks at the queues.
	snapshotInterval = 500 * time.Millisecond
	// absenceTime is how long a stage may have no worker before callers are refused.
	absenceTime = 4 * time.Second
)

// startOwner makes the queues, and looks after them until the pipeline stops.
func (p *Pipeline) startOwner(ctx context.Context) error {
	var creating errgroup.Group
	for _, q := range queues {
		creating.Go(func() error { return p.createWithRetries(ctx, q) })
	}
	if err := creating.Wait(); err != nil {
		return err
	}
	failures, err := p.JetStream.Conn().Subscribe(failedSubject, p.receiveFailure)
	if err != nil {
		return RedactNATSError(err)
	}
	// If this fails there is no snapshot, and the next one counts as a change.
	first, _ := p.takeSnapshot()
	p.workers.Go(func() {
		p.superviseQueues(first)
		// Unsubscribing fails only if the connection has gone.
		_ = failures.Unsubscribe()
	})
	return nil
}

// createWithRetries waits for a cluster that has only just started.
func (p *Pipeline) createWithRetries(ctx context.Context, q queue) error {
	deadline := time.Now().Add(ElectionTime)
	for {
		err := p.create(ctx, q)
		if err == nil {
			return nil
		}
		if isLastingRefusal(err) || !pauseForRetry(ctx, deadline) {
			return fmt.Errorf("make the %s queue: %w; check that the account has JetStream, with room for nats.replicas",
				q.stage, RedactNATSError(err))
		}
	}
}

// snapshot is the state of every queue at one time.
type snapshot struct {
	// consumers is in the order of queues.
	consumers  []*jetstream.ConsumerInfo
	reconnects uint64
}

// takeSnapshot makes again whatever has vanished, and counts that as a failure.
func (p *Pipeline) takeSnapshot() (*snapshot, error) {
	taken := &snapshot{
		consumers:  make([]*jetstream.ConsumerInfo, len(queues)),
		reconnects: p.JetStream.Conn().Stats().Reconnects,
	}
	var asking errgroup.Group
	for i, q := range queues {
		asking.Go(func() error {
			consumer, err := p.consumer(p.lifetime, q)
			if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrConsumerNotFound) {
				// The next snapshot shows whether this has worked.
				_ = p.create(p.lifetime, q)
			}
			if err != nil {
				return fmt.Errorf("the %s queue: %w", q.stage, RedactNATSError(err))
			}
			taken.consumers[i] = consumer.CachedInfo()
			return nil
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	return taken, nil
}

// continues reports whether no job can have been lost since an earlier snapshot.
func (s *snapshot) continues(earlier *snapshot) bool {
	if earlier == nil || s.reconnects != earlier.reconnects {
		return false
	}
	for i, consumer := range s.consumers {
		// A consumer that was made again counts its deliveries from the start.
		if consumer.Delivered.Consumer < earlier.consumers[i].Delivered.Consumer {
			return false
		}
	}
	return true
}

// superviseQueues sends the pending jobs again once the queues are back from any trouble, since they may have come back empty.
func (p *Pipeline) superviseQueues(last *snapshot) {
	// absentSince has, for each queue that nobody pulls from, when that was first seen.
	absentSince := map[queue]time.Time{}
	for clock.Sleep(p.lifetime, snapshotInterval) {
		current, err := p.takeSnapshot()
		switch {
		case err != nil:
			clear(absentSince)
			isNewTrouble := last != nil
			if isNewTrouble && !p.isStopping() {
				p.Log.Warn("jobs wait for a queue", "err", err)
			}
		case !current.continues(last):
			p.Log.Info("the queues are back")
			for _, pending := range p.allPending() {
				p.workers.Go(func() { p.send(pending.lifetime, pending) })
			}
		default:
			p.unattended.Store(p.findUnattended(current, absentSince))
			p.failIfUnattended()
		}
		last = current
	}
}

// findUnattended brings absentSince up to date, and returns a stage that no process runs, or nil.
func (p *Pipeline) findUnattended(current *snapshot, absentSince map[queue]time.Time) *string {
	var unattended *string
	for i, q := range queues {
		hasWorker := current.consumers[i].NumWaiting > 0 || p.handlerOf(q.stage) != nil
		since, wasAbsent := absentSince[q]
		switch {
		case hasWorker:
			delete(absentSince, q)
		case !wasAbsent:
			absentSince[q] = time.Now()
		case time.Since(since) > absenceTime:
			unattended = &q.stage
		}
	}
	return unattended
}

// failIfUnattended tells those who would wait in vain for a stage that no process runs.
func (p *Pipeline) failIfUnattended() {
	err := p.CheckWorkers()
	if err == nil {
		return
	}
	for _, pending := range p.allPending() {
		if !pending.claimed.Load() {
			p.finish(pending, nil, err)
		}
	}
}

// CheckWorkers fails while some stage is run by no process.
func (p *Pipeline) CheckWorkers() error {
	if stage := p.unattended.Load(); stage != nil {
		return fmt.Errorf("no worker runs %s; start one with clearwatch run --roles %[1]s", *stage)
	}
	return nil
}
