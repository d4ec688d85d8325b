package pipeline

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

const (
	// pullSize is how many jobs a process asks NATS for at a time. Admission alone bounds how many it works on.
	pullSize = 128
	// turnTime is after how long a job is taken to be waiting for a node, not working.
	turnTime = 4 * time.Millisecond
	// maxHandBacks is how often a job is left to other workers, by those with other fingerprints, before the caller is told.
	maxHandBacks = 20
	// handBackDelay is how long such a job stays in its queue each time.
	handBackDelay = 25 * time.Millisecond
)

// serve works on a queue's jobs until the pipeline stops.
func (p *Pipeline) serve(q queue, handle handler) {
	// Sign takes no turns, since it commits its jobs in groups.
	if q.lane == watchedLane && q.stage != job.Sign {
		handle = inTurns(handle)
	}
	consumer, found := p.awaitConsumer(q)
	if !found {
		return
	}
	for {
		// A pull that a server has lost is noticed after two heartbeats, and made again.
		messages, err := consumer.Messages(
			jetstream.PullMaxMessages(pullSize),
			jetstream.PullExpiry(5*time.Second),
			jetstream.PullHeartbeat(500*time.Millisecond),
			jetstream.WithMessagesErrOnMissingHeartbeat(false),
		)
		if err == nil {
			p.receive(messages, handle)
		}
		if !clock.Sleep(p.lifetime, retryGap) {
			return
		}
	}
}

// awaitConsumer waits until the owner has made a queue. It gives up only when the pipeline stops.
func (p *Pipeline) awaitConsumer(q queue) (jetstream.Consumer, bool) {
	for {
		consumer, err := p.consumer(p.lifetime, q)
		if err == nil {
			return consumer, true
		}
		if !clock.Sleep(p.lifetime, 5*retryGap) {
			return nil, false
		}
		p.warnings.Do(func() { p.Log.Warn("waiting for the owner to make the queues", "err", RedactNATSError(err)) })
	}
}

// receive never waits for a worker: a job that lay unread would be taken for lost.
func (p *Pipeline) receive(messages jetstream.MessagesContext, handle handler) {
	defer messages.Stop()
	draining, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	cancelDrain := context.AfterFunc(p.lifetime, func() {
		messages.Drain()
		// The wait is bounded, since a server that is silent would never say that it is done.
		clock.Sleep(draining, askTime)
		giveUp()
	})
	defer cancelDrain()
	for {
		message, err := messages.Next(jetstream.NextContext(draining))
		if err != nil {
			return
		}
		p.workers.Go(func() {
			growStack()
			p.process(message, handle)
		})
	}
}

// growStack gives a new goroutine the stack that a stage needs, in one step and while there is next to nothing to copy.
// Go would otherwise double it several times for each job, deep inside the JSON reader or the EVM.
//
//go:noinline
func growStack() {
	var frame [16 << 10]byte
	runtime.KeepAlive(&frame)
}

// inTurns keeps a backlog off half of the cores. A turn ends with the job or after
// turnTime, so jobs that wait for a slow node do so side by side.
func inTurns(handle handler) handler {
	turns := make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))
	return func(env envelope, data []byte) error {
		turns <- struct{}{}
		endTurn := sync.OnceFunc(func() { <-turns })
		defer endTurn()
		timer := time.AfterFunc(turnTime, endTurn)
		defer timer.Stop()
		return handle(env, data)
	}
}

// process handles one message, and answers NATS. It ignores errors in answering: a lost answer only repeats the job.
func (p *Pipeline) process(message jetstream.Msg, handle handler) {
	env, err := envelopeOf(message.Headers())
	if err != nil || p.isUnwanted(env) {
		_ = message.Ack()
		return
	}
	release := keepInProgress(message)
	err = handle(env, message.Data())
	release()
	switch {
	case err == nil:
		_ = message.Ack()
	case p.isStopping():
		_ = message.Nak()
	case errors.Is(err, errOtherBasis) && !p.isOwner() && mayHandBack(message):
		p.warnings.Do(func() { p.Log.Warn("jobs are left to other workers", "err", err) })
		_ = message.NakWithDelay(handBackDelay)
	default:
		// A job whose failure could not be reported is left unanswered, so that it is delivered again.
		if reportErr := p.reportFailure(env, err); reportErr == nil {
			_ = message.Ack()
		}
	}
}

// isUnwanted reports whether a job is a repeat, was given up, or is a forgery. Only the owner can tell.
func (p *Pipeline) isUnwanted(env envelope) bool {
	return p.isOwner() && p.pendingByTicket(env.Ticket) == nil
}

// keepInProgress tells NATS that a job is still in hand, until it is released.
func keepInProgress(message jetstream.Msg) (release func()) {
	const interval = ackWait / 3
	released := make(chan struct{})
	timer := time.AfterFunc(interval, func() {
		for {
			_ = message.InProgress()
			select {
			case <-released:
				return
			case <-time.After(interval):
			}
		}
	})
	return func() {
		timer.Stop()
		close(released)
	}
}

func mayHandBack(message jetstream.Msg) bool {
	metadata, err := message.Metadata()
	return err == nil && metadata.NumDelivered < maxHandBacks
}
