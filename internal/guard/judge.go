package guard

import (
	"context"
	"errors"
	"fmt"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Gate judges a signed transaction that is to be relayed, and takes it to be
// pending if the verdict authorises it. That may be an earlier verdict, such as
// that on the request before it was signed. Input that cannot be used gives a *request.Error.
func (g *Service) Gate(ctx context.Context, chainID uint64, raw []byte) (json.RawMessage, error) {
	input := fmt.Appendf(nil, `{"chainId":%d,"rawTx":"%#x"}`, chainID, raw)
	parsed, err := request.Parse(input, request.Context{Chains: g.chains, Policy: g.Policy()})
	if err != nil {
		return nil, err
	}
	if parsed.TxHash == nil {
		return nil, &request.Error{Cause: errors.New("the transaction is not signed")}
	}
	sent := &job.Sent{Hash: *parsed.TxHash, From: *parsed.Subject.From, Nonce: *parsed.Subject.Nonce}
	return g.judge(ctx, &job.Job{ID: uuid.Must(uuid.NewV7()).String(), Source: verdict.ByGate, Request: parsed, Sent: sent})
}

// Proposed judges a transaction or a message in a Safe's queue. While nothing has
// changed it returns the earlier verdict and stores nothing, so it can be asked at every poll.
// The answer is null if the nonce has been used since.
func (g *Service) Proposed(ctx context.Context, proposal verdict.Request, queue job.Queue) (json.RawMessage, error) {
	return g.judgeWithRetries(ctx, job.Job{Source: verdict.FromSafe, Request: proposal, Queue: queue})
}

// Recheck judges an open verdict's request again. A new verdict supersedes it only if the findings have changed.
func (g *Service) Recheck(ctx context.Context, v *verdict.Verdict) (json.RawMessage, error) {
	return g.judgeWithRetries(ctx, job.Job{Source: verdict.Recheck, Request: v.Request, Rechecks: v.ID, Agent: v.Agent})
}

// judgeWithRetries is for jobs that nobody waits for, so there is time to try again after a node's passing failure.
func (g *Service) judgeWithRetries(ctx context.Context, template job.Job) (json.RawMessage, error) {
	const (
		maxAttempts = 3
		backoffStep = 300 * time.Millisecond
	)
	for attempt := 1; ; attempt++ {
		isLastAttempt := attempt == maxAttempts
		j := template
		j.ID = uuid.Must(uuid.NewV7()).String()
		j.RetryOnFailure = !isLastAttempt
		sealed, err := g.judge(ctx, &j)
		if isLastAttempt || !isWorthRetrying(err) {
			return sealed, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Duration(attempt) * backoffStep):
		}
	}
}

func isWorthRetrying(err error) bool {
	return errors.Is(err, pipeline.ErrUnavailable) && !errors.Is(err, pipeline.ErrUnjudgeable) && !isOutOfStorage(err)
}

// judge submits a job. A transaction that names its nonce runs on top of those that are seen to wait before it.
func (g *Service) judge(ctx context.Context, j *job.Job) (json.RawMessage, error) {
	// A client of the gate sends only what the gate lets through, and can do nothing after a stop but send again.
	if j.Source == verdict.ByGate {
		j.WillRetry = true
	}
	subject := j.Subject
	namesNonce := subject.Kind == verdict.Transaction && subject.Nonce != nil && subject.From != nil
	if namesNonce && j.Mined() == nil {
		ahead, err := g.store.Waiting(subject.ChainID, *subject.From, *subject.Nonce)
		if err != nil {
			return nil, err
		}
		j.Queue.Ahead = ahead
	}
	return g.submit(ctx, j)
}
