package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

const (
	maxQueuedJobs  = 10_000
	maxQueuedBytes = 64 << 20
	maxTakenJobs   = 1024 // from one queue, by all processes together
	// ackWait is how long a job stays with a worker that has fallen silent.
	ackWait = 3 * time.Second
	// askTime is how long NATS has to answer once.
	askTime  = 2 * time.Second
	retryGap = 100 * time.Millisecond
)

// ElectionTime outlasts a cluster's choice of a new leader, which starts within nine seconds.
const ElectionTime = 15 * time.Second

// The lanes. Each has its own queues and workers, so that the watchers' backlog
// can neither starve nor crowd out someone who waits.
const asked, watched = "asked", "watched"

// queue is one lane of one stage: a stream, with a consumer that is named for the stage.
type queue struct{ stage, lane string }

var queues = func() (all []queue) {
	for _, stage := range job.Stages {
		all = append(all, queue{stage, asked}, queue{stage, watched})
	}
	return all
}()

func queueOf(stage string, j *job.Job) queue {
	if j.Source.Asks() {
		return queue{stage, asked}
	}
	return queue{stage, watched}
}

func (q queue) subject() string { return "stage." + q.stage + "." + q.lane }
func (q queue) stream() string  { return strings.ToUpper(q.stage + "_" + q.lane) }

func (p *Pipeline) create(ctx context.Context, q queue) error {
	ctx, cancel := context.WithTimeout(ctx, 2*askTime)
	defer cancel()
	stream, err := p.JetStream.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: q.stream(), Subjects: []string{q.subject()}, Replicas: p.Replicas,
		Retention: jetstream.WorkQueuePolicy, Storage: jetstream.MemoryStorage, MaxAge: jobTime,
		MaxMsgs: maxQueuedJobs, MaxBytes: maxQueuedBytes, Discard: jetstream.DiscardNew, // a full queue pushes back
	})
	if err != nil {
		return err
	}
	_, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: q.stage, AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: maxTakenJobs,
	})
	return err
}

func (p *Pipeline) consumer(ctx context.Context, q queue) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	return p.JetStream.Consumer(ctx, q.stream(), q.stage)
}

// enqueue waits out an election or a queue that is being made again, but not one that is full.
// ctx ends only that waiting, since others may await the job of a caller that has left.
func (p *Pipeline) enqueue(ctx context.Context, q queue, s slip, j []byte) error {
	for giveUp := time.Now().Add(ElectionTime); ; {
		once, cancel := context.WithTimeout(p.life, askTime)
		_, err := p.JetStream.PublishMsg(once, s.message(q.subject(), j), jetstream.WithRetryAttempts(0))
		cancel()
		switch {
		case err == nil:
			return nil
		case isFull(err):
			return fmt.Errorf("the %s queue is full", q.stage)
		case errors.Is(err, nats.ErrMaxPayload):
			return fmt.Errorf("the job is larger than the max_payload of NATS, which should be 7MB, so %w", ErrUnjudgeable)
		case errors.Is(err, nats.ErrConnectionClosed) || p.life.Err() != nil || time.Now().After(giveUp) || !pause(ctx, retryGap):
			return fmt.Errorf("the %s queue: %w", q.stage, Plain(err))
		}
	}
}

func isFull(err error) bool {
	const storeFailed = 10077
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == storeFailed && strings.Contains(refusal.Description, "maximum")
}

// Plain leaves of a NATS client's error only what the server said, as the rest may name its address.
func Plain(err error) error {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return errors.New("NATS says: " + refusal.Description)
	}
	return errors.New("NATS does not answer")
}

// pause reports whether ctx has outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
