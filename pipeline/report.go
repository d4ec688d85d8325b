package pipeline

import (
	"encoding/json"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// failedSubject is plain NATS, so it works when a queue does not.
const failedSubject = "stage.failed"

// setback is a worker's reason for not passing a job on.
type setback struct {
	Cause       string
	Unjudgeable bool
}

func (s setback) Error() string        { return verdict.Clean(s.Cause, 300) }
func (s setback) Is(target error) bool { return s.Unjudgeable && target == ErrUnjudgeable }

// report tells the owner that a job will not reach sign.
func (p *Pipeline) report(s slip, cause error) error {
	if p.isOwner() {
		p.failed(s, cause)
		return nil
	}
	p.Log.Warn("a job was given up", "err", cause)
	data, _ := json.Marshal(setback{cause.Error(), errors.Is(cause, ErrUnjudgeable)}) // a string and a bool
	return p.JetStream.Conn().PublishMsg(s.message(failedSubject, data))
}

func (p *Pipeline) hear(message *nats.Msg) {
	var cause setback
	if s, err := slipOf(message.Header); err == nil && json.Unmarshal(message.Data, &cause) == nil {
		go p.failed(s, cause) // which ends with the job's order
	}
}

func (p *Pipeline) failed(s slip, cause error) {
	switch o := p.order(s.Ticket); {
	case o == nil || o.claimed.Load():
	case p.inStep(job.Sign, s.Basis) != nil: // it is the owner that has moved on, by a reload or a sync
		p.send(o.timeUp, o)
	default:
		p.deliver(o, nil, cause)
	}
}
