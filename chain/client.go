package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.Multiplier = 150*time.Millisecond, 2.5

	var err error
	_, _ = backoff.Retry(ctx, func() (done struct{}, _ error) { // its error would hide the cause behind the context's
		if calls, err = c.pass(ctx, calls); errors.Is(err, ErrUnsupported) || errors.Is(err, ErrWrongChain) {
			return done, backoff.Permanent(err)
		}
		return done, err
	}, backoff.WithBackOff(pause), backoff.WithMaxTries(passes))

	if !errors.Is(err, ErrUnsupported) {
		c.mu.Lock()
		c.lastErr = err
		c.mu.Unlock()
	}
	return err
}

// Try is Batch with no second attempt, for calls that only save time.
func (c *Client) Try(ctx context.Context, calls ...*Call) error {
	_, err := c.pass(ctx, calls)
	return err
}

// pass offers the calls to each endpoint in turn, and returns those still open.
func (c *Client) pass(ctx context.Context, calls []*Call) ([]*Call, error) {
	var worst error
	for _, e := range c.healthyFirst() {
		if len(calls) == 0 {
			break
		}
		e.ask(ctx, calls)
		calls = slices.DeleteFunc(slices.Clone(calls), func(call *Call) bool { return call.fault == nil })
		for _, call := range calls {
			// A fault that may pass outranks one that will not, or Batch would give up too soon.
			if worst == nil || errors.Is(worst, ErrUnsupported) || errors.Is(worst, ErrWrongChain) {
				worst = fmt.Errorf("%s of %s: %s: %w", e.Label, c.Network.Name, call.Method, call.fault)
			}
		}
	}
	if len(calls) == 0 {
		return nil, nil
	}
	return calls, cmp.Or(worst, fmt.Errorf("%s has no RPC endpoint", c.Network.Name))
}

func (c *Client) healthyFirst() []*endpoint {
	var healthy, failing []*endpoint
	for _, e := range c.endpoints {
		if e.failedWithin(penaltyTime) {
			failing = append(failing, e)
		} else {
			healthy = append(healthy, e)
		}
	}
	return append(healthy, failing...)
}

// Health returns the newest block seen, or nil, and the error of the latest
// batch. It asks the node nothing.
func (c *Client) Health() (*Header, error) {
	head, _ := c.heads.newest()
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
