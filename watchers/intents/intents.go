// Package intents takes in the requests that agents make before they sign.
//
// Every interface hands its bytes to the same Desk, so all of them share one
// parser and one pipeline. Like any watcher, it reports and never judges.
package intents

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/policy"
	"github.com/clearwatch/clearwatch/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// Desk turns a request into a verdict.
type Desk struct {
	Chains   chain.Networks
	Policy   *policy.Policy
	Pipeline *pipeline.Pipeline
}

// Check returns the signed verdict on a request. Input that cannot be used gives
// a *request.Error, and leaves no trace.
func (d *Desk) Check(ctx context.Context, input []byte) (json.RawMessage, error) {
	parsed, err := request.Parse(input, d.Chains)
	if err != nil {
		return nil, err
	}
	if parsed.Subject.From == nil {
		parsed.Subject.From = d.Policy.OnlyWallet(parsed.Subject.ChainID)
	}
	return d.Pipeline.Judge(ctx, &pipeline.Job{ID: jobID(ctx, input), Source: verdict.Intent, Request: parsed})
}

// KeyHeader is the HTTP and NATS header that carries an idempotency key.
const KeyHeader = "Idempotency-Key"

type contextKey struct{}

// WithKey makes a request repeatable: the same input under the same key gets the
// first verdict back, so a caller that lost the answer can safely ask again.
func WithKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, contextKey{}, key)
}

// jobID hashes the input along with the key, so that a caller can neither choose
// an id nor get one request's verdict for another.
func jobID(ctx context.Context, input []byte) string {
	key, _ := ctx.Value(contextKey{}).(string)
	if key == "" {
		return uuid.Must(uuid.NewV7()).String()
	}
	keyHash := sha256.Sum256([]byte("clearwatch:intent:" + key))
	return uuid.NewHash(sha256.New(), uuid.NameSpaceURL, slices.Concat(keyHash[:], input), 8).String()
}
