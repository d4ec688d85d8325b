package pipeline

import (
	"errors"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// failedSubject is plain NATS, so it works when a queue does not.
const failedSubject = "stage.failed"

// maxCauseLength bounds the text that a worker can put before a caller.
const maxCauseLength = 300

// workerError is a worker's reason for not passing a job on.
type workerError struct {
	Cause       string
	Unjudgeable bool
}

func (e workerError) Error() string { return verdict.Clean(e.Cause, maxCauseLength) }

func (e workerError) Is(target error) bool { return e.Unjudgeable && target == ErrUnjudgeable }

// reportFailure tells the owner that a job will not reach sign.
func (p *Pipeline) reportFailure(env envelope, cause error) error {
	if p.isOwner() {
		p.handleFailure(env, cause)
		return nil
	}
	p.Log.Warn("a job was given up", "err", cause)
	// Writing a string and a bool cannot fail.
	data, _ := json.Marshal(workerError{Cause: cause.Error(), Unjudgeable: errors.Is(cause, ErrUnjudgeable)})
	return p.JetStream.Conn().PublishMsg(env.message(failedSubject, data))
}

// receiveFailure takes in a worker's report. It drops one that it cannot read.
func (p *Pipeline) receiveFailure(message *nats.Msg) {
	env, err := envelopeOf(message.Header)
	if err != nil {
		return
	}
	var cause workerError
	if err := json.Unmarshal(message.Data, &cause); err != nil {
		return
	}
	// Nothing waits for this goroutine, since it ends with the job at the latest.
	go p.handleFailure(env, cause)
}

// handleFailure ends a job with the cause of its failure, or starts it again if that may cure it.
func (p *Pipeline) handleFailure(env envelope, cause error) {
	pending := p.pendingByTicket(env.Ticket)
	if pending == nil || pending.claimed.Load() {
		return
	}
	// A reload or a sync may have given the owner other fingerprints since it sent the job.
	ownerHasMovedOn := p.checkFingerprints(job.Sign, env.Fingerprints) != nil
	if ownerHasMovedOn {
		p.send(pending.lifetime, pending)
		return
	}
	p.finish(pending, nil, cause)
}
