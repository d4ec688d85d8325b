// Package guard is the service that every interface and every watcher calls.
//
// Each hands its input to the same Service, so all of them share one parser and one pipeline.
package guard

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// Options are what a Service needs.
type Options struct {
	Chains   chain.Networks
	Policy   *policy.Current
	Pipeline *pipeline.Pipeline
	Store    *store.Store
	Clock    *clock.Clock
	Storage  Storage
	Closing  <-chan struct{} // ends all waiting for the operator
}

// Service turns a request into a verdict. It is safe for concurrent use.
type Service struct {
	chains   chain.Networks
	policy   *policy.Current
	pipeline *pipeline.Pipeline
	store    *store.Store
	clock    *clock.Clock
	storage  Storage
	closing  <-chan struct{}

	chunks      request.Chunks
	added       addedPending
	quotaAlerts sync.Map // by caller, the event of its last storage-limit alert
}

// New makes a Service.
func New(o Options) *Service {
	return &Service{
		chains: o.Chains, policy: o.Policy, pipeline: o.Pipeline, store: o.Store, clock: o.Clock, storage: o.Storage, closing: o.Closing,
	}
}

// Chains returns the chains that are configured. Callers must not change them.
func (g *Service) Chains() chain.Networks { return g.chains }

// Policy returns the policy that is in force now.
func (g *Service) Policy() *policy.Policy { return g.policy.Load() }

// Closing returns a channel that closes when the daemon begins to stop. Whatever waits or streams must then end.
func (g *Service) Closing() <-chan struct{} { return g.closing }

// Budgets returns those of a wallet's budgets against which something counts now.
func (g *Service) Budgets(wallet common.Address) ([]ledger.Usage, error) {
	return g.store.Budgets(wallet, g.clock.Now())
}

// PutChunk keeps one part of a request that comes in several.
func (g *Service) PutChunk(input []byte) (request.Receipt, error) { return g.chunks.Put(input) }

// PruneChunks drops the parts that have expired, and returns their number.
func (g *Service) PruneChunks() int { return g.chunks.Prune() }

// Check returns the signed verdict on a request. Input that cannot be used gives
// a *request.Error, and leaves no trace.
func (g *Service) Check(ctx context.Context, input []byte) (json.RawMessage, error) {
	parsed, err := request.Parse(input, g.Context(ctx))
	if err != nil {
		return nil, err
	}
	return g.judge(ctx, &job.Job{ID: jobID(ctx, input), Source: verdict.Intent, Request: parsed})
}

// Preview is Check as a dry run, whatever the input says.
func (g *Service) Preview(ctx context.Context, input []byte) (json.RawMessage, error) {
	parsed, err := request.Parse(input, g.Context(ctx))
	if parsed.DryRun = true; err != nil {
		return nil, err
	}
	return g.judge(ctx, &job.Job{ID: jobID(ctx, slices.Concat([]byte("preview "), input)), Source: verdict.Intent, Request: parsed})
}

// Context returns what the caller's input may leave unsaid.
func (g *Service) Context(ctx context.Context) request.Context {
	return request.Context{Chains: g.chains, Policy: g.Policy(), Chunks: &g.chunks, Defaults: callerOf(ctx).Defaults}
}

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

type contextKey struct{}

// WithCaller reads a Caller from a message's headers.
func WithCaller(ctx context.Context, header func(string) string) context.Context {
	return context.WithValue(ctx, contextKey{}, Caller{header(KeyHeader), request.Defaults{Chain: header(ChainHeader), Wallet: header(WalletHeader)}})
}

func callerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(contextKey{}).(Caller)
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
	return uuid.NewHash(sha256.New(), uuid.NameSpaceURL, slices.Concat(keyHash[:], input), 8).String()
}
