package blocks

import (
	"context"
	"slices"

	"golang.org/x/time/rate"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// The tightest published limit is Monad's: 20 calls and 5 batches a second.
// Some of it is left for verdicts.
const (
	publicRate   = 15 // calls a second
	leastCost    = 4  // calls that a request counts as
	pacedRequest = 9  // calls, so that a batch of 10 has room for one of the client's own
)

// node is the chain's client, held to a pace.
type node struct {
	client *chain.Client
	pace   *rate.Limiter
	once   bool // a batch is not tried again
}

func newNode(client *chain.Client, public bool) node {
	if public {
		return node{client: client, pace: rate.NewLimiter(publicRate, pacedRequest+1)}
	}
	return node{client: client, pace: rate.NewLimiter(rate.Inf, 0)}
}

func (n node) batch(ctx context.Context, calls ...*chain.Call) error {
	send := n.client.Batch
	if n.once {
		send = n.client.Try
	}
	return n.paced(ctx, calls, func(request []*chain.Call) error { return send(ctx, request...) })
}

// try is for what the node may well not have.
func (n node) try(ctx context.Context, calls ...*chain.Call) error {
	n.once = true
	return n.batch(ctx, calls...)
}

func (n node) along(ctx context.Context, anchor *chain.Header, calls ...*chain.Call) error {
	return n.paced(ctx, calls, func(request []*chain.Call) error { return n.client.Along(ctx, anchor, request...) })
}

func (n node) paced(ctx context.Context, calls []*chain.Call, send func([]*chain.Call) error) error {
	for request := range slices.Chunk(calls, pacedRequest) {
		if err := n.pace.WaitN(ctx, max(len(request)+1, leastCost)); err != nil {
			return err
		}
		if err := send(request); err != nil {
			return err
		}
	}
	return nil
}

func (n node) head(ctx context.Context) (*chain.Header, error) {
	if err := n.pace.WaitN(ctx, leastCost); err != nil {
		return nil, err
	}
	head, err := n.client.Head(ctx)
	if err != nil && n.client.Network.MaxHeadAge == 0 {
		// The client can take a dev chain that was reset for a node that lags.
		// The cursor's hashes tell the two apart.
		head = new(chain.Header)
		if n.try(ctx, &chain.Call{Method: "eth_getBlockByNumber", Params: []any{"latest", false}, Result: head}) == nil && head.GasLimit > 0 {
			return head, nil
		}
	}
	return head, err
}

// ancestor reads a header of the chain that leads to anchor.
func (n node) ancestor(ctx context.Context, anchor *chain.Header, number uint64) (*chain.Header, error) {
	if number == uint64(anchor.Number) {
		return anchor, nil
	}
	var header chain.Header
	return &header, n.along(ctx, anchor, chain.HeaderCall(number, &header))
}

// holds reports whether a block is on the chain that leads to head.
func (n node) holds(ctx context.Context, head *chain.Header, m mark) (bool, error) {
	switch {
	case m.Number > uint64(head.Number):
		return false, nil
	case m.Number+1 == uint64(head.Number):
		return m.Hash == head.ParentHash, nil
	}
	header, err := n.ancestor(ctx, head, m.Number)
	return header.Hash == m.Hash, err
}
