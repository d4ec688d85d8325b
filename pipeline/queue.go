package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

const (
	maxQueuedJobs  = 10_000
	maxQueuedBytes = 64 << 20
	// maxTakenJobs bounds what all processes together have taken from one queue.
	maxTakenJobs = 1024
	// ackWait is how long a job stays with a worker that has fallen silent.
	ackWait = 3 * time.Second
	// askTime is how long NATS has to answer once.
	askTime  = 2 * time.Second
	retryGap = 100 * time.Millisecond
)

// ElectionTime outlasts a cluster's choice of a new leader, which starts within nine seconds.
const ElectionTime = 15 * time.Second

// lane sets jobs apart by who waits for them. Each has its own queues and workers,
// so that the watchers' backlog can neither starve nor crowd out someone who waits.
type lane string

const (
	askedLane   lane = "asked"
	watchedLane lane = "watched"
)

// queue is one lane of one stage: a stream, with a consumer that is named for the stage.
type queue struct {
	stage string
	lane  lane
}

var queues = allQueues()

func allQueues() []queue {
	var all []queue
	for _, stage := range job.Stages {
		all = append(all, queue{stage: stage, lane: askedLane}, queue{stage: stage, lane: watchedLane})
	}
	return all
}

func queueOf(stage string, j *job.Job) queue {
	if j.Source.CanAuthorise() {
		return queue{stage: stage, lane: askedLane}
	}
	return queue{stage: stage, lane: watchedLane}
}

func (q queue) subject() string { return "stage." + q.stage + "." + string(q.lane) }

func (q queue) stream() string { return strings.ToUpper(q.stage + "_" + string(q.lane)) }

func (p *Pipeline) create(ctx context.Context, q queue) error {
	ctx, cancel := context.WithTimeout(ctx, 2*askTime)
	defer cancel()
	stream, err := p.JetStream.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name:      q.stream(),
		Subjects:  []string{q.subject()},
		Replicas:  p.Replicas,
		Retention: jetstream.WorkQueuePolicy,
		Storage:   jetstream.MemoryStorage,
		MaxAge:    jobTime,
		MaxMsgs:   maxQueuedJobs,
		MaxBytes:  maxQueuedBytes,
		// A full queue refuses new jobs, and keeps those that it has.
		Discard: jetstream.DiscardNew,
	})
	if err != nil {
		return err
	}
	_, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable:       q.stage,
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       ackWait,
		MaxAckPending: maxTakenJobs,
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
func (p *Pipeline) enqueue(ctx context.Context, q queue, env envelope, data []byte) error {
	deadline := time.Now().Add(ElectionTime)
	for {
		err := p.publish(env.message(q.subject(), data))
		switch {
		case err == nil:
			return nil
		case isFull(err):
			return fmt.Errorf("the %s queue is full", q.stage)
		case errors.Is(err, nats.ErrMaxPayload):
			return fmt.Errorf("the job is larger than the max_payload of NATS, which should be 7MB, so %w", ErrUnjudgeable)
		}
		isHopeless := errors.Is(err, nats.ErrConnectionClosed) || p.isStopping()
		if isHopeless || !pauseForRetry(ctx, deadline) {
			return fmt.Errorf("the %s queue: %w", q.stage, RedactNATSError(err))
		}
	}
}

// publish makes one attempt.
func (p *Pipeline) publish(message *nats.Msg) error {
	ctx, cancel := context.WithTimeout(p.lifetime, askTime)
	defer cancel()
	_, err := p.JetStream.PublishMsg(ctx, message, jetstream.WithRetryAttempts(0))
	return err
}

// pauseForRetry waits between two attempts. It reports whether to make the next, which is not so after the deadline, or once ctx ends.
func pauseForRetry(ctx context.Context, deadline time.Time) bool {
	if time.Now().After(deadline) {
		return false
	}
	return clock.Sleep(ctx, retryGap)
}
