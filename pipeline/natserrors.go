package pipeline

import (
	"errors"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// RedactNATSError leaves of a NATS client's error only what the server said, as the rest may name its address.
func RedactNATSError(err error) error {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return errors.New("NATS says: " + refusal.Description)
	}
	return errors.New("NATS does not answer")
}

// isFull reports whether a stream has refused a message because it is at one of its limits.
func isFull(err error) bool {
	const storeFailed = 10077
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == storeFailed && strings.Contains(refusal.Description, "maximum")
}

// isLastingRefusal reports whether NATS has said no for another reason than that its cluster is not ready.
func isLastingRefusal(err error) bool {
	const (
		unavailable = 503
		noPeers     = 10005
	)
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.Code != unavailable && refusal.ErrorCode != noPeers
}
