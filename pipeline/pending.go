package pipeline

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

// pendingJob is a job that the owner waits for, as the owner sent it.
type pendingJob struct {
	ticket string
	job    job.Job
	data   []byte
	// claimed is set once sign has taken a copy of the job, so that any other copy is a repeat.
	claimed atomic.Bool

	// lifetime ends when the job is finished, or its time is up.
	lifetime context.Context
	release  func()

	// finished is closed once verdict and err are set.
	finished chan struct{}
	verdict  json.RawMessage
	err      error
}

// Judge runs a job, and returns its verdict as it was signed and stored. Only the owner may call it.
func (p *Pipeline) Judge(ctx context.Context, j *job.Job) (json.RawMessage, error) {
	data, marshalErr := marshal(j)
	if err := errors.Join(marshalErr, p.CheckWorkers()); err != nil {
		return nil, p.unavailable(j.ID, err)
	}
	leave, err := p.admission.admit(ctx, j, len(data))
	if err != nil {
		return nil, err
	}
	pending, isNew := p.addPending(j, data)
	if isNew {
		// The job keeps its place until it ends, or a caller could get more than its share by hanging up.
		context.AfterFunc(pending.lifetime, leave)
		p.send(ctx, pending)
	} else {
		leave()
	}
	select {
	case <-pending.finished:
		return pending.verdict, pending.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// addPending starts to wait for a job, unless one with its id is under way. It returns whichever is waited for.
func (p *Pipeline) addPending(j *job.Job, data []byte) (pending *pendingJob, isNew bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if underWay := p.byID[j.ID]; underWay != nil {
		return underWay, false
	}
	lifetime, cancel := context.WithTimeout(p.lifetime, jobTime)
	pending = &pendingJob{ticket: rand.Text(), job: *j, data: data, lifetime: lifetime, finished: make(chan struct{})}
	stopExpiry := context.AfterFunc(lifetime, func() { p.expire(pending) })
	pending.release = func() {
		stopExpiry()
		cancel()
	}
	p.byID[j.ID] = pending
	p.byTicket[pending.ticket] = pending
	return pending, true
}

// pendingByTicket returns nil for a ticket that nobody waits on.
func (p *Pipeline) pendingByTicket(ticket string) *pendingJob {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byTicket[ticket]
}

func (p *Pipeline) allPending() []*pendingJob {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.byTicket))
}

// removePending reports whether the job was still waited for.
func (p *Pipeline) removePending(pending *pendingJob) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byTicket[pending.ticket] != pending {
		return false
	}
	delete(p.byTicket, pending.ticket)
	delete(p.byID, pending.job.ID)
	return true
}

// send starts a job from the beginning. Of several copies, the first to reach sign counts.
func (p *Pipeline) send(ctx context.Context, pending *pendingJob) {
	env := envelope{Ticket: pending.ticket, TimeLeft: chainTime, Fingerprints: p.fingerprints()}
	err := p.enqueue(ctx, queueOf(job.Verify, &pending.job), env, pending.data)
	if err != nil && !pending.claimed.Load() {
		p.finish(pending, nil, err)
	}
}

func (p *Pipeline) expire(pending *pendingJob) {
	if p.isStopping() {
		p.finish(pending, nil, errors.New("it is stopping"))
	} else {
		p.finish(pending, nil, errors.New("it took too long"))
	}
}

// finish gives those who wait for a job its verdict or its error. Only the first call for a job counts.
func (p *Pipeline) finish(pending *pendingJob, verdict json.RawMessage, err error) {
	wasPending := p.removePending(pending)
	if !wasPending {
		return
	}
	pending.verdict = verdict
	if err != nil {
		pending.err = p.unavailable(pending.job.ID, err)
	}
	close(pending.finished)
	pending.release()
}

func (p *Pipeline) unavailable(id string, cause error) error {
	p.Log.Warn("no verdict", "id", id, "err", cause)
	return fmt.Errorf("%w: %w", ErrUnavailable, cause)
}
