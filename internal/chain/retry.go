package chain

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// maxAttempts is how often all the endpoints are tried before a batch fails.
	maxAttempts = 4
	firstPause  = 150 * time.Millisecond
	pauseGrowth = 2.5
)

// retry repeats an attempt, with growing pauses, until it succeeds or its error is final.
func retry(ctx context.Context, isFinal func(error) bool, attempt func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = firstPause
	pauses.Multiplier = pauseGrowth

	// The last attempt's error is kept here, because that of backoff.Retry would hide the cause behind the context's.
	var err error
	operation := func() (struct{}, error) {
		err = attempt()
		if isFinal(err) {
			return struct{}{}, backoff.Permanent(err)
		}
		return struct{}{}, err
	}
	_, _ = backoff.Retry(ctx, operation, backoff.WithBackOff(pauses), backoff.WithMaxTries(maxAttempts))
	return err
}

// isPermanent reports whether an error is one that waiting cannot cure.
func isPermanent(err error) bool {
	return errors.Is(err, ErrUnsupported) || errors.Is(err, ErrWrongChain)
}

type pruningKey struct{}

// ExpectPruning says whether a context's reads are of a block so old that a node which lacks its state has pruned it.
// They are then not tried again, as they are for a node that may only lag.
func ExpectPruning(ctx context.Context, isExpected bool) context.Context {
	return context.WithValue(ctx, pruningKey{}, isExpected)
}

func expectsPruning(ctx context.Context) bool {
	isExpected, _ := ctx.Value(pruningKey{}).(bool)
	return isExpected
}

// preferTemporary picks an error that may pass over one that will not. Otherwise the retries would end too soon.
func preferTemporary(first, second error) error {
	if first == nil || isPermanent(first) {
		return second
	}
	return first
}
