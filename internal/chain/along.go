package chain

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common/hexutil"
)

// ErrReorged means that a block was replaced while it was being read.
var ErrReorged = errors.New("the chain was reorganised during the read")

// Along answers calls that name blocks by number, from a node whose chain holds
// the anchor. Each request asks for the anchor first and stands or falls with it,
// since a node that lags may answer eth_getLogs short and give no error.
func (c *Client) Along(ctx context.Context, anchor *Header, calls ...*Call) error {
	isFinal := func(err error) bool { return Refused(err) || errors.Is(err, ErrReorged) }
	return retry(ctx, isFinal, func() error { return c.passAlong(ctx, anchor, calls) })
}

func (c *Client) passAlong(ctx context.Context, anchor *Header, calls []*Call) error {
	failure := fmt.Errorf("%s has no RPC endpoint", c.Network.Name)
	for _, e := range c.ranked(calls) {
		e.mu.Lock()
		size := e.batch
		e.mu.Unlock()
		err := e.askAlong(ctx, anchor, calls, size)
		if err == nil {
			return nil
		}
		if !Refused(err) {
			e.learn([]*Call{{fault: err}})
		}
		if !Refused(failure) { // the caller can act on a refusal
			failure = fmt.Errorf("%s of %s: %s: %w", e.Label, c.Network.Name, calls[0].Method, err)
		}
	}
	return failure
}

// askAlong sends requests of at most size calls, the anchor included.
func (e *endpoint) askAlong(ctx context.Context, anchor *Header, calls []*Call, size int) error {
	for chunk := range slices.Chunk(calls, max(size-1, 1)) {
		err := e.exchangeAlong(ctx, anchor, chunk, size)
		if errors.Is(err, errBatchRefused) && len(chunk) > 1 {
			smaller := len(chunk)/2 + 1
			if err = e.askAlong(ctx, anchor, chunk, smaller); err == nil {
				e.mu.Lock()
				e.batch = min(e.batch, smaller)
				e.mu.Unlock()
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *endpoint) exchangeAlong(ctx context.Context, anchor *Header, calls []*Call, size int) error {
	var found Header
	check := HeaderCall(uint64(anchor.Number), &found)
	// There is more than one request only where the endpoint takes no batches.
	for request := range slices.Chunk(append([]*Call{check}, calls...), size) {
		if err := e.exchange(ctx, request); err != nil {
			return err
		}
	}
	if Throttled(check.fault) {
		return check.fault
	}
	if check.fault != nil {
		// Not wrapped: it must not pass for a refusal of the calls.
		return fmt.Errorf("it cannot give block %d: %s", anchor.Number, check.fault.Error())
	}
	if found.Hash != anchor.Hash {
		return ErrReorged
	}
	for _, call := range calls {
		if call.fault != nil {
			return call.fault
		}
	}
	return nil
}

// HeaderCall asks for a header.
func HeaderCall(number uint64, into *Header) *Call {
	return numbered(number, false, into, into)
}

// BlockCall asks for a block with its transactions.
func BlockCall(number uint64, into *Block) *Call {
	return numbered(number, true, into, &into.Header)
}

func numbered(number uint64, full bool, result any, header *Header) *Call {
	return &Call{Method: "eth_getBlockByNumber", Params: []any{hexutil.Uint64(number), full}, Result: result, accept: func() error {
		if uint64(header.Number) != number {
			return errors.New("it sent another block than was asked for")
		}
		return header.complete()
	}}
}
