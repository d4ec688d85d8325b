package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// Stages mostly wait on a node, so there are far more workers than cores.
	workersPerStage = 128
	maxQueuedJobs   = 10_000
	maxQueuedBytes  = 128 << 20
	enqueueTimeout  = 5 * time.Second
)

// A lane is the last token of a stage's subject. Each has a consumer and workers
// of its own, so that the watchers' backlog cannot starve someone who waits.
const asked, watched = "asked", "watched"

func subject(stage, lane string) string { return "stage." + stage + "." + lane }

// serve makes a stage's queue, and works on its jobs until ctx ends.
func (p *Pipeline) serve(ctx context.Context, stage, lane string, work func(context.Context, *Job)) error {
	stream, err := p.JetStream.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: strings.ToUpper(stage), Subjects: []string{"stage." + stage + ".*"},
		Retention: jetstream.WorkQueuePolicy, Storage: jetstream.MemoryStorage,
		MaxMsgs: maxQueuedJobs, MaxBytes: maxQueuedBytes, Discard: jetstream.DiscardNew, // a full queue pushes back
	})
	if err != nil {
		return err
	}
	consumer, err := stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: lane, FilterSubject: subject(stage, lane),
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: chainTime + signTime, MaxAckPending: 2 * workersPerStage,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(workersPerStage))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, messages.Stop)

	free := make(chan struct{}, workersPerStage)
	p.workers.Go(func() {
		for {
			message, err := messages.Next()
			if errors.Is(err, jetstream.ErrMsgIteratorClosed) {
				return
			}
			if err != nil {
				p.Log.Warn("queue", "stage", stage, "err", err)
				continue
			}
			free <- struct{}{}
			p.workers.Go(func() {
				defer func() { <-free }()
				p.handle(ctx, message, work)
			})
		}
	})
	return nil
}

func (p *Pipeline) handle(ctx context.Context, message jetstream.Msg, work func(context.Context, *Job)) {
	var job Job
	if err := json.Unmarshal(message.Data(), &job); err != nil {
		p.Log.Error("dropped a message that is not a job", "subject", message.Subject(), "err", err)
	} else {
		work(ctx, &job)
	}
	_ = message.Ack() // a lost ack only repeats the job
}

func (p *Pipeline) enqueue(ctx context.Context, stage string, job *Job) error {
	data, err := json.Marshal(job)
	if err != nil {
		return err
	}
	if len(data) > MaxJobBytes {
		return fmt.Errorf("the findings on this request exceed the limit of %d MiB, so %w", MaxJobBytes>>20, ErrUnjudgeable)
	}
	ctx, cancel := context.WithTimeout(ctx, enqueueTimeout)
	defer cancel()
	lane := watched
	if job.Source.Asks() {
		lane = asked
	}
	if _, err := p.JetStream.Publish(ctx, subject(stage, lane), data); err != nil {
		return fmt.Errorf("the %s queue is full or stopped: %w", stage, err)
	}
	return nil
}

// shielded turns a panic into an error: one hostile request must not take the guard down.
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
