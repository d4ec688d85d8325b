package pipeline

import (
	"bytes"
	"errors"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

// handleSign is the handler of the last stage. It takes only facts from the queue, and the rest from the job that the owner sent.
func (p *Pipeline) handleSign(env envelope, data []byte) error {
	pending := p.pendingByTicket(env.Ticket)
	if pending == nil {
		return nil
	}
	if err := p.checkFingerprints(job.Sign, env.Fingerprints); err != nil {
		return err
	}
	j, err := unmarshal(data)
	if err != nil {
		return err
	}
	if !pending.matches(j) {
		return errors.New("a worker sent back another request than it was given")
	}
	isRepeat := pending.claimed.Swap(true)
	if isRepeat {
		return nil
	}
	pending.restoreOwnerFields(j)
	j.PolicyHash = env.Fingerprints.Policy
	j.Unanswered = p.admission.unansweredRequests()

	var verdict json.RawMessage
	err = p.runStage(job.Sign, func() (err error) {
		verdict, err = p.Sign(j)
		return err
	})
	if errors.Is(err, ErrReloaded) {
		pending.claimed.Store(false)
		return err
	}
	p.finish(pending, verdict, err)
	return nil
}

// matches reports whether a job has come back with the request, source and settlement that it was sent with.
func (pending *pendingJob) matches(returned *job.Job) bool {
	sent := pending.job
	// The call that executes a Safe transaction does not hold its nonce, so verify may fill that in.
	isSafeExecution := sent.Sent != nil && sent.Subject.SafeTx != nil
	if isSafeExecution && returned.Subject.SafeTx != nil {
		completed := *sent.Subject.SafeTx
		completed.Nonce = returned.Subject.SafeTx.Nonce
		sent.Subject.SafeTx = &completed
	}
	want, wantErr := marshalRequest(&sent)
	got, gotErr := marshalRequest(returned)
	return wantErr == nil && gotErr == nil && bytes.Equal(want, got)
}

// marshalRequest writes the part of a job that says what was asked.
func marshalRequest(j *job.Job) ([]byte, error) {
	return marshal(&job.Job{ID: j.ID, Source: j.Source, Request: j.Request, Settles: j.Settles})
}

// restoreOwnerFields undoes whatever a worker has done to the fields that only the owner sets.
func (pending *pendingJob) restoreOwnerFields(j *job.Job) {
	j.Rechecks = pending.job.Rechecks
	j.Sent = pending.job.Sent
	j.Queue = pending.job.Queue
	j.RetryOnFailure = pending.job.RetryOnFailure
	j.Share = pending.job.Share
	j.Quota = pending.job.Quota
	j.Agent = pending.job.Agent
	j.Allowed = pending.job.Allowed
}
