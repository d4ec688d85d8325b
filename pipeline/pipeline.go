// Package pipeline carries jobs through the four stages, each a JetStream work
// queue, and hands the verdict back to whoever waits for it.
//
// One process, the owner, takes jobs in and signs. Any number may run the other
// stages. A stage that fails or panics does not end a job: the failure travels
// on, and sign turns it into a finding. A job may be delivered twice, so stages
// must bear repeats.
//
// The queues live in memory. The store is the only record, and nobody is told
// of a verdict before it is there, so a crash loses only unanswered requests.
package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

// MaxJobBytes bounds a job between stages, and so a verdict.
const MaxJobBytes = 6 << 20

const (
	// chainTime is how long a job's first three stages may work on it together.
	chainTime = 15 * time.Second
	// jobTime is how long the owner waits for a job, queues and commit included.
	jobTime = 25 * time.Second
)

// ErrUnavailable reports that no verdict could be given. Asking again may help.
var ErrUnavailable = errors.New("the guard could not give a verdict")

// ErrUnjudgeable is the cause of an ErrUnavailable that asking again will not cure.
var ErrUnjudgeable = errors.New("it cannot be judged")

// Options are the parts of a pipeline.
type Options struct {
	JetStream jetstream.JetStream
	Replicas  int // of each queue; zero for one
	// A stage that is nil is left to other processes.
	Verify, Decode, Simulate func(context.Context, *job.Job) error
	// Sign commits a job's verdict, and returns it. For an id that it has
	// committed before, it returns that verdict. It is set only in the owner.
	Sign func(*job.Job) (json.RawMessage, error)
	// Fingerprints says what this process works from. It may be nil if that never changes, and there is no other.
	Fingerprints func() Fingerprints
	// SyncWithOwner, if set, is a worker's chance to take on the owner's fingerprints before a job.
	SyncWithOwner func(context.Context, Fingerprints)
	Log           *slog.Logger
	// Observe, if set, is told of each run of a stage.
	Observe func(stage string, took time.Duration, err error)
}

// Pipeline is a running pipeline.
type Pipeline struct {
	Options
	// lifetime ends with the pipeline. Jobs run under it, since a job outlives its caller.
	lifetime context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup
	// warnings keeps a lasting fault from flooding the log.
	warnings rate.Sometimes

	// The rest is the owner's.
	admission *admission
	// unattended names a stage that no process runs, or is nil.
	unattended atomic.Pointer[string]
	mu         sync.Mutex
	byID       map[string]*pendingJob
	byTicket   map[string]*pendingJob
}

// Start starts the stages that it is given. The owner makes the queues, and a worker waits for them.
func Start(ctx context.Context, options Options) (*Pipeline, error) {
	p := &Pipeline{
		Options:   options,
		warnings:  rate.Sometimes{Interval: 10 * time.Second},
		admission: newAdmission(),
		byID:      map[string]*pendingJob{},
		byTicket:  map[string]*pendingJob{},
	}
	p.lifetime, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	if p.isOwner() {
		if err := p.startOwner(ctx); err != nil {
			p.Stop()
			return nil, err
		}
	}
	for _, q := range queues {
		if handle := p.handlerOf(q.stage); handle != nil {
			p.workers.Go(func() { p.serve(q, handle) })
		}
	}
	return p, nil
}

// Stop ends the workers, and waits for them. The jobs that they had go back to their queues.
func (p *Pipeline) Stop() {
	p.stop()
	p.workers.Wait()
}

func (p *Pipeline) isOwner() bool { return p.Sign != nil }

func (p *Pipeline) isStopping() bool { return p.lifetime.Err() != nil }
