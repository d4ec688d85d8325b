package blocks

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/time/rate"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// The tightest published limit is Monad's: 20 calls and 5 batches a second.
// Some of it is left for verdicts.
const (
	// publicRate is in calls a second.
	publicRate = 15
	// minRequestCost is the least number of calls that a request counts as.
	minRequestCost = 4
	// callsPerRequest leaves a batch of 10 room for a call of the client's own.
	callsPerRequest = 9
)

// node is the chain's client, held to a pace.
type node struct {
	client *chain.Client
	pace   *rate.Limiter
	// noRetry is set if a batch that fails is not tried again.
	noRetry bool
}

func newNode(client *chain.Client, public bool) node {
	if public {
		return node{client: client, pace: rate.NewLimiter(publicRate, callsPerRequest+1)}
	}
	return node{client: client, pace: rate.NewLimiter(rate.Inf, 0)}
}

func (n node) batch(ctx context.Context, calls ...*chain.Call) error {
	send := n.client.Batch
	if n.noRetry {
		send = n.client.Try
	}
	return n.paced(ctx, calls, func(request []*chain.Call) error { return send(ctx, request...) })
}

// try is for what the node may well not have.
func (n node) try(ctx context.Context, calls ...*chain.Call) error {
	n.noRetry = true
	return n.batch(ctx, calls...)
}

func (n node) along(ctx context.Context, anchor *chain.Header, calls ...*chain.Call) error {
	return n.paced(ctx, calls, func(request []*chain.Call) error { return n.client.BatchAnchored(ctx, anchor, request...) })
}

func (n node) paced(ctx context.Context, calls []*chain.Call, send func([]*chain.Call) error) error {
	for request := range slices.Chunk(calls, callsPerRequest) {
		if err := n.pace.WaitN(ctx, max(len(request)+1, minRequestCost)); err != nil {
			return err
		}
		if err := send(request); err != nil {
			return err
		}
	}
	return nil
}

// census reads many accounts at a block, at the same pace as other calls.
func (n node) census(block common.Hash) chain.Census {
	pace := func(ctx context.Context) error { return n.pace.WaitN(ctx, chain.CensusCallsPerRequest+1) }
	return chain.Census{Client: n.client, Block: block, Pace: pace}
}

func (n node) head(ctx context.Context) (*chain.Header, error) {
	if err := n.pace.WaitN(ctx, minRequestCost); err != nil {
		return nil, err
	}
	head, err := n.client.Head(ctx)
	if err != nil && n.client.Network.MaxHeadAge == 0 {
		// The client can take a dev chain that was reset for a node that lags.
		// The cursor's hashes tell the two apart.
		head = new(chain.Header)
		latestErr := n.try(ctx, &chain.Call{Method: "eth_getBlockByNumber", Params: []any{"latest", false}, Result: head})
		if latestErr == nil && head.GasLimit > 0 {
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

// isOnChain reports whether a block is on the chain that leads to head.
func (n node) isOnChain(ctx context.Context, head *chain.Header, block blockRef) (bool, error) {
	switch {
	case block.Number > uint64(head.Number):
		return false, nil
	case block.Number+1 == uint64(head.Number):
		return block.Hash == head.ParentHash, nil
	}
	header, err := n.ancestor(ctx, head, block.Number)
	return header.Hash == block.Hash, err
}
