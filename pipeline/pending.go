package pipeline

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

// order is a job that the owner waits for, as the owner sent it.
type order struct {
	ticket  string
	job     job.Job
	data    []byte
	claimed atomic.Bool // by sign, so any other copy is a repeat

	timeUp  context.Context // ends with the order
	release func()
	ready   chan struct{}
	verdict json.RawMessage
	err     error
}

// Judge runs a job, and returns its verdict as it was signed and stored. Only the owner may call it.
func (p *Pipeline) Judge(ctx context.Context, j *job.Job) (json.RawMessage, error) {
	data, err := marshal(j)
	if err = errors.Join(err, p.Attended()); err != nil {
		return nil, p.unavailable(j.ID, err)
	}
	leave, err := p.admission.admit(ctx, j, len(data))
	if err != nil {
		return nil, err
	}
	o, isNew := p.place(j, data)
	if isNew {
		// The order keeps its place until it ends, or a caller could get more than its share by hanging up.
		context.AfterFunc(o.timeUp, leave)
		p.send(ctx, o)
	} else {
		leave()
	}
	select {
	case <-o.ready:
		return o.verdict, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// place returns the order for a job's id, which it makes unless one is under way.
func (p *Pipeline) place(j *job.Job, data []byte) (_ *order, isNew bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if o := p.byID[j.ID]; o != nil {
		return o, false
	}
	timeUp, cancel := context.WithTimeout(p.life, jobTime)
	o := &order{ticket: rand.Text(), job: *j, data: data, timeUp: timeUp, ready: make(chan struct{})}
	spare := context.AfterFunc(timeUp, func() {
		if p.life.Err() != nil {
			p.deliver(o, nil, errors.New("it is stopping"))
		} else {
			p.deliver(o, nil, errors.New("it took too long"))
		}
	})
	o.release = func() {
		spare()
		cancel()
	}
	p.byID[j.ID], p.byTicket[o.ticket] = o, o
	return o, true
}

// order returns nil for a ticket that nobody waits on.
func (p *Pipeline) order(ticket string) *order {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byTicket[ticket]
}

// send starts a job from the beginning. Of several copies, the first to reach sign counts.
func (p *Pipeline) send(ctx context.Context, o *order) {
	s := slip{Ticket: o.ticket, Left: chainTime, Basis: p.basis()}
	if err := p.enqueue(ctx, queueOf(job.Verify, &o.job), s, o.data); err != nil && !o.claimed.Load() {
		p.deliver(o, nil, err)
	}
}

func (p *Pipeline) deliver(o *order, verdict json.RawMessage, err error) {
	p.mu.Lock()
	waiting := p.byTicket[o.ticket] == o
	if waiting {
		delete(p.byTicket, o.ticket)
		delete(p.byID, o.job.ID)
	}
	p.mu.Unlock()
	if !waiting {
		return
	}
	if o.verdict = verdict; err != nil {
		o.err = p.unavailable(o.job.ID, err)
	}
	close(o.ready)
	o.release()
}

func (p *Pipeline) unavailable(id string, cause error) error {
	p.Log.Warn("no verdict", "id", id, "err", cause)
	return fmt.Errorf("%w: %w", ErrUnavailable, cause)
}

// sign is the work of the last stage. It takes only facts from the queue.
func (p *Pipeline) sign(s slip, data []byte) error {
	o := p.order(s.Ticket)
	if o == nil {
		return nil
	}
	if err := p.inStep(job.Sign, s.Basis); err != nil {
		return err
	}
	j, err := unmarshal(data)
	if err != nil {
		return err
	}
	if !o.isAnsweredBy(j) {
		return errors.New("a worker sent back another request than it was given")
	}
	if o.claimed.Swap(true) {
		return nil
	}
	j.Rechecks, j.Sent, j.Queue, j.RetryOnFailure = o.job.Rechecks, o.job.Sent, o.job.Queue, o.job.RetryOnFailure
	j.Share, j.Quota = o.job.Share, o.job.Quota
	j.PolicyHash = s.Basis.Policy
	var verdict json.RawMessage
	err = p.shielded(job.Sign, func() (err error) {
		verdict, err = p.Sign(j)
		return err
	})
	if errors.Is(err, ErrReloaded) {
		o.claimed.Store(false)
		return err
	}
	p.deliver(o, verdict, err)
	return nil
}

// isAnsweredBy reports whether a job has come back with the order's request, source and settlement.
func (o *order) isAnsweredBy(current *job.Job) bool {
	sent := o.job
	if given, found := sent.Subject.SafeTx, current.Subject.SafeTx; sent.Sent != nil && given != nil && found != nil {
		completed := *given
		completed.Nonce = found.Nonce // which an execution's call does not hold, and verify finds
		sent.Subject.SafeTx = &completed
	}
	terms := func(j *job.Job) ([]byte, error) {
		return marshal(&job.Job{ID: j.ID, Source: j.Source, Request: j.Request, Settles: j.Settles})
	}
	want, wantErr := terms(&sent)
	got, gotErr := terms(current)
	return wantErr == nil && gotErr == nil && bytes.Equal(want, got)
}
