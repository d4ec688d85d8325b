// Package guard is the service that every interface and every watcher calls.
//
// Each hands its input to the same Service, so all of them share one parser and one pipeline.
package guard

import (
	"context"
	"slices"
	"sync"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Options are what a Service needs.
type Options struct {
	Chains   chain.Networks
	Clients  chain.Clients
	Policy   *policy.Current
	Pipeline *pipeline.Pipeline
	Store    *store.Store
	Clock    *clock.Clock
	Storage  Storage
	Agents   Agents
	Budgets  Budgets
	// Closing ends all waiting for the operator when it is closed.
	Closing <-chan struct{}
}

// Service turns a request into a verdict. It is safe for concurrent use.
type Service struct {
	chains   chain.Networks
	clients  chain.Clients
	policy   *policy.Current
	pipeline *pipeline.Pipeline
	store    *store.Store
	clock    *clock.Clock
	storage  Storage
	agents   Agents
	budgets  Budgets
	closing  <-chan struct{}

	// chunks has the *request.Chunks of each agent, by its name.
	chunks       sync.Map
	addedPending pendingLimiter
	// confirming is held while a preview is judged for real.
	confirming sync.Mutex
	// lastAlerts has the id of the last alert of each code about each caller.
	lastAlerts sync.Map
}

// New makes a Service.
func New(options Options) *Service {
	return &Service{
		chains:   options.Chains,
		clients:  options.Clients,
		policy:   options.Policy,
		pipeline: options.Pipeline,
		store:    options.Store,
		clock:    options.Clock,
		storage:  options.Storage,
		agents:   options.Agents,
		budgets:  options.Budgets,
		closing:  options.Closing,
	}
}

// Chains returns the chains that are configured. Callers must not change them.
func (g *Service) Chains() chain.Networks { return g.chains }

// Policy returns the policy that is in force now.
func (g *Service) Policy() *policy.Policy { return g.policy.Load() }

// Now is the time by which verdicts expire.
func (g *Service) Now() time.Time { return g.clock.Now() }

// Closing returns a channel that closes when the daemon begins to stop. Whatever waits or streams must then end.
func (g *Service) Closing() <-chan struct{} { return g.closing }

// PutChunk keeps one part of a request that comes in several.
func (g *Service) PutChunk(ctx context.Context, input []byte) (request.Receipt, error) {
	return g.chunksOf(ctx).Put(input)
}

// PruneChunks drops the caller's parts that have expired, and returns their number.
func (g *Service) PruneChunks(ctx context.Context) int { return g.chunksOf(ctx).Prune() }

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
	if err != nil {
		return nil, err
	}
	parsed.DryRun = true
	id := jobID(ctx, slices.Concat([]byte("preview "), input))
	return g.judge(ctx, &job.Job{ID: id, Source: verdict.Intent, Request: parsed})
}

// Context returns what the caller's input may leave unsaid.
func (g *Service) Context(ctx context.Context) request.Context {
	within := g.policyWithin(ScopeOf(ctx))
	return request.Context{Chains: g.chains, Policy: within, Chunks: g.chunksOf(ctx), Defaults: callerOf(ctx).Defaults}
}
