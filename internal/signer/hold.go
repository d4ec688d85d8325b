package signer

import (
	"context"
	"errors"
	"fmt"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/verdict"
)

var errReplaced = errors.New("while this request waited, an equal one has taken its place")

// holding makes an attempt that signs. If that needs review, it waits for the operator, and on approval makes the attempt afresh.
// The approval itself signs nothing, and the wait holds no nonce.
func holding[T any](ctx context.Context, c *caller, attempt func() (T, error)) (T, error) {
	result, err := attempt()
	stop, isStop := errors.AsType[*client.StopError](err)
	if !isStop || stop.Verdict.Decision != verdict.Review {
		return result, err
	}
	waiting, cancel := context.WithDeadline(ctx, c.holdUntil)
	defer cancel()
	outcome, err := c.daemon.Wait(waiting, stop.Verdict.ID)
	if err != nil {
		// Whatever ended the wait, the review is the last that is known.
		return result, stop
	}
	if outcome.Decision != verdict.Safe {
		return result, &client.StopError{Verdict: outcome}
	}
	// An equal request has passed since, most likely the agent's own retry. To go on could pay twice.
	if outcome.Source != verdict.ByOperator && outcome.Source != verdict.Recheck {
		return result, fmt.Errorf("%w, under verdict %s; do not repeat it", errReplaced, outcome.ID)
	}
	return attempt()
}
