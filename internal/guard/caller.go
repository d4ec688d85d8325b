package guard

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// The HTTP and NATS headers that describe a Caller.
const (
	KeyHeader    = "Idempotency-Key"
	ChainHeader  = "Clearwatch-Chain"
	WalletHeader = "Clearwatch-Wallet"
)

// Caller is what comes with a request without being part of it.
type Caller struct {
	// Key makes a request repeatable: the same input under the same key gets the
	// first verdict back, so a caller that lost the answer can safely ask again.
	Key string
	request.Defaults
}

type callerKey struct{}

// WithCaller reads a Caller from a message's headers.
func WithCaller(ctx context.Context, header func(string) string) context.Context {
	caller := Caller{
		Key:      header(KeyHeader),
		Defaults: request.Defaults{Chain: header(ChainHeader), Wallet: header(WalletHeader)},
	}
	return context.WithValue(ctx, callerKey{}, caller)
}

func callerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// jobID hashes the input along with the key, so that a caller can neither choose
// an id nor get one request's verdict for another.
func jobID(ctx context.Context, input []byte) string {
	caller := callerOf(ctx)
	if caller.Key == "" {
		return uuid.Must(uuid.NewV7()).String()
	}
	keyHash := sha256.Sum256(fmt.Appendf(nil, "clearwatch:intent:%q", caller))
	// Each named agent has keys of its own. The default agent's stay as they are, since stored verdicts have ids that were made from them.
	if agent := ScopeOf(ctx).Agent; agent != "" && agent != verdict.DefaultAgent {
		keyHash = sha256.Sum256(fmt.Appendf(nil, "clearwatch:agent:%q:%q", agent, caller))
	}
	const uuidVersion = 8
	return uuid.NewHash(sha256.New(), uuid.NameSpaceURL, slices.Concat(keyHash[:], input), uuidVersion).String()
}
