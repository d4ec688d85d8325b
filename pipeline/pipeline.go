// Package pipeline carries jobs through the four stages, each a JetStream work
// queue, and hands the verdict back to whoever waits for it.
//
// A stage that fails or panics does not end a job: the failure travels on, and
// sign turns it into a finding. A job may be delivered twice, so stages must
// bear repeats.
//
// The queues live in memory. The store is the only record, and nobody is told
// of a verdict before it is there, so a crash loses only unanswered requests.
package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// The stages, in order.
const (
	Verify   = "verify"
	Decode   = "decode"
	Simulate = "simulate"
	Sign     = "sign"
)

// MaxJobBytes bounds a job between stages, and so a verdict.
const MaxJobBytes = 6 << 20

const (
	// chainTime is how long a job's first three stages may take together.
	chainTime = 15 * time.Second
	// signTime is how much longer a caller waits for the verdict to be committed.
	signTime = 10 * time.Second
)

// ErrUnavailable reports that no verdict could be given. Asking again may help.
var ErrUnavailable = errors.New("the guard could not give a verdict")

// ErrUnjudgeable is the cause of an ErrUnavailable that asking again will not cure.
var ErrUnjudgeable = errors.New("it cannot be judged")

// Options are the parts of a pipeline.
type Options struct {
	JetStream                jetstream.JetStream
	Verify, Decode, Simulate func(context.Context, *Job) error
	// Sign commits a job's verdict, and returns it. For an id that it has
	// committed before, it returns that verdict.
	Sign func(*Job) (json.RawMessage, error)
	Log  *slog.Logger
	// Observe, if set, is told of each run of a stage.
	Observe func(stage string, took time.Duration, err error)
}

// Pipeline is a running pipeline.
type Pipeline struct {
	Options
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	waiting map[string]*answer // by job id
}

type answer struct {
	ready   chan struct{}
	verdict json.RawMessage
	err     error
}

// Start makes the queues and starts their workers.
func Start(ctx context.Context, options Options) (*Pipeline, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &Pipeline{Options: options, stop: stop, waiting: map[string]*answer{}}
	for name, work := range map[string]func(context.Context, *Job){
		Verify:   p.step(Verify, p.Verify, Decode),
		Decode:   p.step(Decode, p.Decode, Simulate),
		Simulate: p.step(Simulate, p.Simulate, Sign),
		Sign:     p.sign,
	} {
		if err := errors.Join(p.serve(life, name, asked, work), p.serve(life, name, watched, work)); err != nil {
			p.Stop()
			return nil, fmt.Errorf("start the %s queue: %w", name, err)
		}
	}
	return p, nil
}

// Stop ends the workers, and waits for them.
func (p *Pipeline) Stop() {
	p.stop()
	p.workers.Wait()
}

// Judge runs a job, and returns its verdict as it was signed and stored.
func (p *Pipeline) Judge(ctx context.Context, job *Job) (json.RawMessage, error) {
	p.mu.Lock()
	a, underWay := p.waiting[job.ID]
	if !underWay {
		a = &answer{ready: make(chan struct{})}
		p.waiting[job.ID] = a
	}
	p.mu.Unlock()

	if !underWay {
		job.Deadline = time.Now().Add(chainTime)
		if err := p.enqueue(context.WithoutCancel(ctx), Verify, job); err != nil {
			p.deliver(job.ID, nil, err)
		}
	}
	overdue := time.NewTimer(chainTime + signTime)
	defer overdue.Stop()
	select {
	case <-a.ready:
	case <-overdue.C:
		p.deliver(job.ID, nil, errors.New("it took too long"))
		<-a.ready
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return a.verdict, a.err
}

func (p *Pipeline) deliver(id string, verdict json.RawMessage, err error) {
	if err != nil {
		p.Log.Warn("no verdict", "id", id, "err", err)
		err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if a, ok := p.waiting[id]; ok {
		a.verdict, a.err = verdict, err
		close(a.ready)
		delete(p.waiting, id)
	}
}

// step runs one of the stages that read the chain, and passes the job on.
func (p *Pipeline) step(name string, stage func(context.Context, *Job) error, next string) func(context.Context, *Job) {
	return func(ctx context.Context, job *Job) {
		bounded, cancel := context.WithDeadline(ctx, job.Deadline)
		defer cancel()
		if err := p.shielded(name, func() error { return stage(bounded, job) }); err != nil {
			job.Failures = append(job.Failures, Failure{name, err.Error()})
		} else {
			job.Done = append(job.Done, name)
		}
		if err := p.enqueue(ctx, next, job); err != nil {
			p.deliver(job.ID, nil, err)
		}
	}
}

func (p *Pipeline) sign(_ context.Context, job *Job) {
	var verdict json.RawMessage
	err := p.shielded(Sign, func() (err error) {
		verdict, err = p.Sign(job)
		return err
	})
	p.deliver(job.ID, verdict, err)
}
