package pipeline

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

const (
	// pullSize is how many jobs a process asks NATS for at a time. Admission alone bounds how many it works on.
	pullSize = 128
	// turnTime is after how long a job is taken to be waiting for a node, not working.
	turnTime = 4 * time.Millisecond
	// A worker that is out of step passes a job to the others this often before the caller is told.
	mostPasses, passGap = 20, 25 * time.Millisecond
)

// work does a stage's part of a job, and passes the job on.
type work func(s slip, data []byte) error

// serve works on a queue's jobs until the pipeline stops.
func (p *Pipeline) serve(q queue, do work) {
	if q.lane == watched && q.stage != job.Sign { // which commits in groups
		do = inTurns(do)
	}
	consumer, err := p.consumer(p.life, q)
	for ; err != nil; consumer, err = p.consumer(p.life, q) {
		if !pause(p.life, 5*retryGap) {
			return
		}
		p.complaint.Do(func() { p.Log.Warn("waiting for the owner to make the queues", "err", Plain(err)) })
	}
	for {
		// A pull that a server has lost is noticed after two heartbeats, and made again.
		messages, err := consumer.Messages(jetstream.PullMaxMessages(pullSize), jetstream.PullExpiry(5*time.Second),
			jetstream.PullHeartbeat(500*time.Millisecond), jetstream.WithMessagesErrOnMissingHeartbeat(false))
		if err == nil {
			p.receive(messages, do)
		}
		if !pause(p.life, retryGap) {
			return
		}
	}
}

// receive never waits for a worker: a job that lay unread would be taken for lost.
func (p *Pipeline) receive(messages jetstream.MessagesContext, do work) {
	defer messages.Stop()
	draining, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer context.AfterFunc(p.life, func() {
		messages.Drain()
		pause(draining, askTime) // a server that is silent would never say that it is done
		giveUp()
	})()
	for {
		message, err := messages.Next(jetstream.NextContext(draining))
		if err != nil {
			return
		}
		p.workers.Go(func() { p.handle(message, do) })
	}
}

// inTurns keeps a backlog off half of the cores. A turn ends with the job or after
// turnTime, so jobs that wait for a slow node do so side by side.
func inTurns(do work) work {
	turns := make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))
	return func(s slip, data []byte) error {
		turns <- struct{}{}
		end := sync.OnceFunc(func() { <-turns })
		defer end()
		defer time.AfterFunc(turnTime, end).Stop()
		return do(s, data)
	}
}

// handle ignores errors in answering NATS: a lost answer only repeats the job.
func (p *Pipeline) handle(message jetstream.Msg, do work) {
	s, err := slipOf(message.Headers())
	if err != nil || p.isOwner() && p.order(s.Ticket) == nil { // a repeat, a job that was given up, or a forgery
		_ = message.Ack()
		return
	}
	release := hold(message)
	err = do(s, message.Data())
	release()
	switch {
	case err == nil:
		_ = message.Ack()
	case p.life.Err() != nil:
		_ = message.Nak()
	case errors.Is(err, errOtherBasis) && !p.isOwner() && deliveries(message) < mostPasses:
		p.complaint.Do(func() { p.Log.Warn("jobs are left to other workers", "err", err) })
		_ = message.NakWithDelay(passGap)
	case p.report(s, err) == nil:
		_ = message.Ack()
	}
}

// hold tells NATS that a job is still in hand, until it is released.
func hold(message jetstream.Msg) (release func()) {
	released := make(chan struct{})
	timer := time.AfterFunc(ackWait/3, func() {
		for {
			_ = message.InProgress()
			select {
			case <-released:
				return
			case <-time.After(ackWait / 3):
			}
		}
	})
	return func() {
		timer.Stop()
		close(released)
	}
}

func deliveries(message jetstream.Msg) uint64 {
	if about, err := message.Metadata(); err == nil {
		return about.NumDelivered
	}
	return mostPasses
}

// step is the work of one of the stages that read the chain.
func (p *Pipeline) step(name string, stage func(context.Context, *job.Job) error, next string) work {
	return func(s slip, data []byte) error {
		if p.Follow != nil {
			p.Follow(p.life, s.Basis)
		}
		if err := errors.Join(p.life.Err(), p.inStep(name, s.Basis)); err != nil {
			return err
		}
		j, err := unmarshal(data)
		if err != nil {
			return err
		}
		began := time.Now()
		ctx, cancel := context.WithTimeout(p.life, s.Left)
		defer cancel()
		if err := p.shielded(name, func() error { return stage(ctx, j) }); err != nil {
			j.Failures = append(j.Failures, job.Failure{Stage: name, Cause: err.Error()})
		} else {
			j.Done = append(j.Done, name)
		}
		s.Left -= time.Since(began)
		// A stop is no finding, and the basis may have changed under the stage.
		if err := errors.Join(p.life.Err(), p.inStep(name, s.Basis)); err != nil {
			return err
		}
		if data, err = marshal(j); err != nil {
			return err
		}
		return p.enqueue(p.life, queueOf(next, j), s, data)
	}
}

// shielded turns a panic into an error: one hostile request must not take the guard down.
// Stages start their goroutines with conc, which brings a panic back to here.
func (p *Pipeline) shielded(stage string, run func() error) (err error) {
	if p.Observe != nil {
		defer func(start time.Time) { p.Observe(stage, time.Since(start), err) }(time.Now())
	}
	defer func() {
		if cause := recover(); cause != nil {
			p.Log.Error("stage crashed", "stage", stage, "cause", cause, "stack", string(debug.Stack()))
			err = errors.New("an internal error stopped it")
		}
	}()
	return run()
}
