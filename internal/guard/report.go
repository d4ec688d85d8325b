package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Gate judges a signed transaction that is to be relayed, and takes it to be
// pending if the verdict authorises it. That may be an earlier verdict, such as
// the operator's approval. Input that cannot be used gives a *request.Error.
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
	return g.report(ctx, job.Job{Source: verdict.FromSafe, Request: proposal, Queue: queue})
}

// Recheck judges an open verdict's request again. A new verdict supersedes it only if the findings have changed.
func (g *Service) Recheck(ctx context.Context, v *verdict.Verdict) (json.RawMessage, error) {
	return g.report(ctx, job.Job{Source: verdict.Recheck, Request: v.Request, Rechecks: v.ID})
}

// report judges what nobody waits for, so a node's passing failure is tried again.
func (g *Service) report(ctx context.Context, j job.Job) (json.RawMessage, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		next := j
		next.ID, next.RetryOnFailure = uuid.Must(uuid.NewV7()).String(), attempt < attempts
		sealed, err := g.judge(ctx, &next)
		if !errors.Is(err, pipeline.ErrUnavailable) || errors.Is(err, pipeline.ErrUnjudgeable) || isOutOfStorage(err) || attempt == attempts {
			return sealed, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Duration(attempt) * 300 * time.Millisecond):
		}
	}
}

// judge lets a transaction that names its nonce run on top of those that are seen to wait before it.
func (g *Service) judge(ctx context.Context, j *job.Job) (_ json.RawMessage, err error) {
	if s := j.Subject; s.Kind == verdict.Transaction && s.Nonce != nil && s.From != nil && j.Mined() == nil {
		if j.Queue.Ahead, err = g.store.Waiting(s.ChainID, *s.From, *s.Nonce); err != nil {
			return nil, err
		}
	}
	return g.submit(ctx, j)
}
