package chain

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// ErrReorged means that a block was replaced while it was being read.
var ErrReorged = errors.New("the chain was reorganised during the read")

// BatchAnchored answers calls that name blocks by number, from a node whose chain holds
// the anchor block. Each request asks for the anchor first, and fails if the anchor does,
// since a node that lags may answer eth_getLogs short and give no error.
func (c *Client) BatchAnchored(ctx context.Context, anchor *Header, calls ...*Call) error {
	isFinal := func(err error) bool { return IsRefusal(err) || errors.Is(err, ErrReorged) }
	return retry(ctx, isFinal, func() error { return c.tryEndpointsAnchored(ctx, anchor, calls) })
}

// tryEndpointsAnchored offers the calls to each endpoint in turn, until one answers them all.
func (c *Client) tryEndpointsAnchored(ctx context.Context, anchor *Header, calls []*Call) error {
	failure := c.noEndpointError()
	for _, endpoint := range c.rankEndpoints(calls) {
		err := endpoint.askAnchored(ctx, anchor, calls, endpoint.batchSize())
		if err == nil {
			return nil
		}
		if !IsRefusal(err) {
			endpoint.recordOutcomes([]*Call{{err: err}})
		}
		// A refusal is kept over any later error, because the caller can act on it.
		if !IsRefusal(failure) {
			failure = c.endpointError(endpoint, calls[0].Method, err)
		}
	}
	return failure
}

// askAnchored sends requests of at most size calls, the anchor included.
func (e *endpoint) askAnchored(ctx context.Context, anchor *Header, calls []*Call, size int) error {
	for batch := range slices.Chunk(calls, max(size-1, 1)) {
		err := e.exchangeAnchored(ctx, anchor, batch, size)
		if errors.Is(err, errBatchRefused) && len(batch) > 1 {
			smaller := len(batch)/2 + 1
			err = e.askAnchored(ctx, anchor, batch, smaller)
			if err == nil {
				e.lowerBatchSize(smaller)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *endpoint) exchangeAnchored(ctx context.Context, anchor *Header, calls []*Call, size int) error {
	var found Header
	anchorCall := HeaderCall(uint64(anchor.Number), &found)
	// There is more than one request only where the endpoint takes no batches.
	for request := range slices.Chunk(append([]*Call{anchorCall}, calls...), size) {
		if err := e.exchange(ctx, request); err != nil {
			return err
		}
	}
	if IsRateLimit(anchorCall.err) {
		return anchorCall.err
	}
	if anchorCall.err != nil {
		// The cause is not wrapped, because it must not pass for a refusal of the calls.
		return fmt.Errorf("it cannot give block %d: %s", anchor.Number, anchorCall.err.Error())
	}
	if found.Hash != anchor.Hash {
		return ErrReorged
	}
	for _, call := range calls {
		if call.err != nil {
			return call.err
		}
	}
	e.recordOutcomes(append([]*Call{anchorCall}, calls...))
	return nil
}
