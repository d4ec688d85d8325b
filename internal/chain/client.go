package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

const (
	// penaltyTime is how long an endpoint that has failed is asked last.
	penaltyTime = 30 * time.Second
	// cachedBlocks is the number of blocks whose state a client remembers.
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

	// validate rejects a result that is well formed but wrong.
	validate func() error
	// isPrefetch marks a call that only saves time.
	isPrefetch bool
	// isBulk marks a call of the reader, which not every node can run.
	isBulk bool
	// ownFeature names a call that an endpoint may lack while it offers others like it.
	ownFeature string
	// isVerbatim marks a call for which null, and any error of the node's, are answers too.
	isVerbatim bool
	// err says why the call has no answer yet.
	err error
}

func (c *Call) isAnswered() bool { return c.err == nil }

// bulkFeature stands for the reader among the methods that an endpoint may lack.
const bulkFeature = "eth_call with state overrides"

// feature names what an endpoint must offer to answer the call.
func (c *Call) feature() string {
	if c.ownFeature != "" {
		return c.ownFeature
	}
	if c.isBulk {
		return bulkFeature
	}
	return c.Method
}

// showsLack reports whether the call's failure means that the endpoint should not be asked the like for a while.
// A shortcut that hangs would cost every request more than it saves, so it counts as lacking.
func (c *Call) showsLack() bool {
	isHungShortcut := (c.isPrefetch || c.isBulk) && errors.Is(c.err, errTimeout)
	return isHungShortcut || errors.Is(c.err, ErrUnsupported) || c.isBulk && refusesReader(c.err)
}

func setErrors(calls []*Call, err error) {
	for _, call := range calls {
		call.err = err
	}
}

// Client reads one chain through its endpoints. It dials nothing until asked.
type Client struct {
	Network *Network

	endpoints []*endpoint
	heads     headTracker
	states    *lru.Cache[common.Hash, *State]
	// codes and footprints are kept from block to block.
	codes      *lru.Cache[common.Address, Code]
	footprints *lru.Cache[common.Hash, *footprint]
	hints      singleflight.Group
	// hasTracer is set if the last hint came from a tracer.
	hasTracer atomic.Bool
	// checkedFeeds has the decimals of each PriceFeed whose description has been found right.
	checkedFeeds sync.Map

	mu      sync.Mutex
	lastErr error
}

// Clients holds the client of each configured chain, by chain id.
type Clients map[uint64]*Client

// NewClients makes a client for each network.
func NewClients(networks Networks) Clients {
	clients := Clients{}
	for _, network := range networks {
		clients[network.ID] = NewClient(network)
	}
	return clients
}

// NewClient makes a client for a network.
func NewClient(network *Network) *Client {
	client := &Client{
		Network:    network,
		heads:      headTracker{underWay: make(chan struct{}, maxHeadFetches)},
		states:     newCache[common.Hash, *State](cachedBlocks),
		codes:      newCache[common.Address, Code](rememberedCodes),
		footprints: newCache[common.Hash, *footprint](rememberedKinds),
	}
	for _, config := range network.Endpoints {
		client.endpoints = append(client.endpoints, newEndpoint(config, network.ID))
	}
	return client
}

// Batch gets an answer to every call, or fails. Calls that one endpoint leaves
// unanswered go to the next, and are tried again while waiting may help.
func (c *Client) Batch(ctx context.Context, calls ...*Call) error {
	isFinal := func(err error) bool { return isPermanent(err) || expectsPruning(ctx) && IsMissingState(err) }
	err := c.batchUntil(ctx, isFinal, calls)
	c.recordHealth(err)
	return err
}

// tryInBulk tries again only after a rate limit, since single reads would be worse for a node that limits our requests.
func (c *Client) tryInBulk(ctx context.Context, calls []*Call) error {
	return c.batchUntil(ctx, func(err error) bool { return !IsRateLimit(err) }, calls)
}

// offers reports whether some endpoint is thought to have a feature.
func (c *Client) offers(feature string) bool {
	return slices.ContainsFunc(c.endpoints, func(e *endpoint) bool { return e.offers(feature) })
}

func (c *Client) batchUntil(ctx context.Context, isFinal func(error) bool, unanswered []*Call) error {
	return retry(ctx, isFinal, func() (err error) {
		unanswered, err = c.tryEndpoints(ctx, unanswered)
		return err
	})
}

// Try is Batch with no second attempt, for calls that only save time.
func (c *Client) Try(ctx context.Context, calls ...*Call) error {
	_, err := c.tryEndpoints(ctx, calls)
	return err
}

// tryEndpoints offers the calls to each endpoint in turn, and returns those that none answered.
func (c *Client) tryEndpoints(ctx context.Context, calls []*Call) ([]*Call, error) {
	var failure error
	for _, endpoint := range c.rankEndpoints(calls) {
		if len(calls) == 0 {
			break
		}
		endpoint.ask(ctx, calls)
		calls = slices.DeleteFunc(slices.Clone(calls), (*Call).isAnswered)
		for _, call := range calls {
			failure = preferTemporary(failure, c.endpointError(endpoint, call.Method, call.err))
		}
	}
	if len(calls) == 0 {
		return nil, nil
	}
	return calls, cmp.Or(failure, c.noEndpointError())
}

// rankEndpoints orders the endpoints for some calls: those that have the newest head, then
// those that lag behind it, then those that have just failed. A stuck node counts as failing.
func (c *Client) rankEndpoints(calls []*Call) []*endpoint {
	// A filter lives on the node that installed it, so its calls do not move to another node that is a block ahead.
	usesFilter := slices.ContainsFunc(calls, func(call *Call) bool { return strings.Contains(call.Method, "Filter") })
	var leading, lagging, failing []*endpoint
	for _, endpoint := range c.endpoints {
		switch {
		case endpoint.failedWithin(penaltyTime):
			failing = append(failing, endpoint)
		case endpoint.isLagging.Load() && !usesFilter:
			lagging = append(lagging, endpoint)
		default:
			leading = append(leading, endpoint)
		}
	}
	return slices.Concat(leading, lagging, failing)
}

// endpointError names the endpoint by its label, since its URL may hold a secret.
func (c *Client) endpointError(endpoint *endpoint, method string, cause error) error {
	return fmt.Errorf("%s of %s: %s: %w", endpoint.Label, c.Network.Name, method, cause)
}

func (c *Client) noEndpointError() error {
	return fmt.Errorf("%s has no RPC endpoint", c.Network.Name)
}

// recordHealth keeps an error for Health. The lack of an optional method says nothing about health.
func (c *Client) recordHealth(err error) {
	if errors.Is(err, ErrUnsupported) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastErr = err
}

// Health returns the newest block seen, or nil, and the error of the latest
// batch. It asks the node nothing.
func (c *Client) Health() (*Header, error) {
	head := c.heads.newest().head
	c.mu.Lock()
	defer c.mu.Unlock()
	return head, c.lastErr
}
