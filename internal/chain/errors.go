package chain

import (
	"errors"
	"fmt"
	"net/http"
)

// These errors are the ones that waiting cannot cure.
var (
	ErrUnsupported = errors.New("it does not offer this method")
	ErrWrongChain  = errors.New("it serves another chain")
)

var (
	errTimeout      = errors.New("it did not answer in time")
	errMalformed    = errors.New("its answer is malformed")
	errMissing      = errors.New("it has no such block or state")
	errThrottled    = errors.New("it is limiting our requests")
	errBatchRefused = errors.New("it refused the request as too large")
)

// statusError is an HTTP status that came with no JSON-RPC answer.
type statusError int

func (e statusError) Error() string { return fmt.Sprintf("it answered HTTP %d", int(e)) }

// IsRateLimit reports whether an endpoint said that it is asked too often.
func IsRateLimit(err error) bool {
	if nodeErr, ok := errors.AsType[*NodeError](err); ok {
		return nodeErr.isRateLimit()
	}
	return errors.Is(err, errThrottled)
}

// IsRefusal reports whether an endpoint turned a question down, as opposed to
// being out of reach or busy. It may take a smaller question.
func IsRefusal(err error) bool {
	if nodeErr, ok := errors.AsType[*NodeError](err); ok {
		return !nodeErr.isBusy()
	}
	return errors.Is(err, errBatchRefused) ||
		errors.Is(err, errReplyTooLarge) ||
		errors.Is(err, statusError(http.StatusBadRequest)) ||
		errors.Is(err, statusError(http.StatusForbidden)) ||
		errors.Is(err, statusError(http.StatusRequestEntityTooLarge))
}

// IsMissingState reports whether an endpoint said that it does not have a block or its
// state. It says the same of one that it has pruned and one that it has yet to get.
func IsMissingState(err error) bool {
	if nodeErr, ok := errors.AsType[*NodeError](err); ok {
		return prunedWords.MatchString(nodeErr.Message) && !nodeErr.isBusy()
	}
	return errors.Is(err, errMissing) || errors.Is(err, statusError(http.StatusForbidden))
}

// refusesReader reports whether a call of the reader failed for what it is. A node that ignores
// the overrides gives an empty answer. One that lags would have failed any other read too.
func refusesReader(err error) bool {
	if nodeErr, ok := errors.AsType[*NodeError](err); ok {
		return overrideWords.MatchString(nodeErr.Message) || IsRefusal(err) && !IsMissingState(err)
	}
	return errors.Is(err, errMalformed) || IsRefusal(err)
}
