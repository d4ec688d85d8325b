package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/ethereum/go-ethereum/common"
	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	passes       = 4                // over all endpoints, before a batch fails
	penaltyTime  = 30 * time.Second // for which an endpoint that failed is asked last
	cachedBlocks = 16
)

// Call is one JSON-RPC call.
type Call struct {
	Method string
	Params []any
	Result any // a pointer to decode the result into

	// Executes marks a call that runs contract code. The node's report that the
	// code failed is then an answer, left in Failed, and not a fault to retry.
	Executes bool
	Failed   *NodeError
	// Optional marks a method that a node may lack.
	Optional bool

	accept        func() error // rejects a result that is well formed but wrong
	onlySavesTime bool
	verbatim      bool  // null and any error are answers too
	fault         error // why the call has no answer yet
}

// Client reads one chain through its endpoints. It dials nothing until asked.
type Client struct {
	Network *Network

	endpoints []*endpoint
	heads     heads
	states    *lru.Cache[common.Hash, *State]

	mu      sync.Mutex
	lastErr error
}

// Clients holds the client of each configured chain, by chain id.
type Clients map[uint64]*Client

// NewClients makes a client for each network.
func NewClients(networks Networks) Clients {
	clients := Clients{}
	for _, n := range networks {
		clients[n.ID] = NewClient(n)
	}
	return clients
}

// NewClient makes a client for a network.
func NewClient(network *Network) *Client {
	c := &Client{Network: network, states: newCache[common.Hash, *State](cachedBlocks)}
	for _, e := range network.Endpoints {
		c.endpoints = append(c.endpoints, newEndpoint(e, network.ID))
	}
	return c
}

// Batch gets an answer to every call, or fails. Calls that one endpoint leaves
// open go to the next, and are tried again while waiting may help.
func (c *Client) Batch(ctx context.Context, calls ...*Call) error {
	err := retry(ctx, isIncurable, func() (err error) {
		calls, err = c.pass(ctx, calls)
		return err
	})
	c.noteOutcome(err)
	return err
}

// retry repeats an attempt, with growing pauses, until it succeeds or its error is final.
func retry(ctx context.Context, isFinal func(error) bool, attempt func() error) error {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.Multiplier = 150*time.Millisecond, 2.5

	// The error of backoff.Retry would hide the cause behind the context's.
	var err error
	_, _ = backoff.Retry(ctx, func() (done struct{}, _ error) {
		err = attempt()
		if isFinal(err) {
			return done, backoff.Permanent(err)
		}
		return done, err
	}, backoff.WithBackOff(pause), backoff.WithMaxTries(passes))
	return err
}

func isIncurable(err error) bool {
	return errors.Is(err, ErrUnsupported) || errors.Is(err, ErrWrongChain)
}

// moreHopeful prefers a fault that may pass to one that will not, or a retry would end too soon.
func moreHopeful(first, second error) error {
	if first == nil || isIncurable(first) {
		return second
	}
	return first
}

// noteOutcome keeps an error for Health. The lack of an optional method says nothing about health.
func (c *Client) noteOutcome(err error) {
	if errors.Is(err, ErrUnsupported) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastErr = err
}

// Try is Batch with no second attempt, for calls that only save time.
func (c *Client) Try(ctx context.Context, calls ...*Call) error {
	_, err := c.pass(ctx, calls)
	return err
}

// pass offers the calls to each endpoint in turn, and returns those still open.
func (c *Client) pass(ctx context.Context, calls []*Call) ([]*Call, error) {
	var worst error
	for _, e := range c.ranked(calls) {
		if len(calls) == 0 {
			break
		}
		e.ask(ctx, calls)
		calls = slices.DeleteFunc(slices.Clone(calls), func(call *Call) bool { return call.fault == nil })
		for _, call := range calls {
			worst = moreHopeful(worst, fmt.Errorf("%s of %s: %s: %w", e.Label, c.Network.Name, call.Method, call.fault))
		}
	}
	if len(calls) == 0 {
		return nil, nil
	}
	return calls, cmp.Or(worst, fmt.Errorf("%s has no RPC endpoint", c.Network.Name))
}

// ranked orders the endpoints for some calls: those that have the newest head, then
// those that trail it, then those that have just failed. A filter lives on the node that
// installed it, so its calls do not move for a block's lead. A stuck node counts as failing.
func (c *Client) ranked(calls []*Call) []*endpoint {
	usesFilter := slices.ContainsFunc(calls, func(call *Call) bool { return strings.Contains(call.Method, "Filter") })
	var leading, trailing, failing []*endpoint
	for _, e := range c.endpoints {
		switch {
		case e.failedWithin(penaltyTime):
			failing = append(failing, e)
		case e.trails.Load() && !usesFilter:
			trailing = append(trailing, e)
		default:
			leading = append(leading, e)
		}
	}
	return slices.Concat(leading, trailing, failing)
}

// Health returns the newest block seen, or nil, and the error of the latest
// batch. It asks the node nothing.
func (c *Client) Health() (*Header, error) {
	head := c.heads.newest().head
	c.mu.Lock()
	defer c.mu.Unlock()
	return head, c.lastErr
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, err := lru.New[K, V](size)
	if err != nil {
		panic(err) // only a size below one fails
	}
	return cache
}
