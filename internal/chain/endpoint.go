package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/sourcegraph/conc/pool"

	"github.com/clearwatch/clearwatch/internal/shield"
)

const (
	defaultBatch    = 100
	parallelBatches = 4
	lackTime        = time.Minute // after which a refused method is tried again
)

// Endpoint is one node's HTTP address.
type Endpoint struct {
	Label string // what messages call it
	URL   string
	Batch int // the most calls in one request; zero to find out
}

// endpoint is an Endpoint, and what has been learnt about it.
type endpoint struct {
	Endpoint
	chainID uint64

	trails  atomic.Bool // it did not give the newest head, so it may lack that block's state
	hangs   atomic.Bool // its last request for the head timed out
	probing atomic.Bool // it hangs, and a request for the head is finding out whether it still does

	mu         sync.Mutex
	batch      int
	identified bool
	lacks      map[string]time.Time
	failedAt   time.Time
	lateAt     time.Time // when it last gave its head long after another had
	quietUntil time.Time // from Retry-After
	usage      Usage
}

func newEndpoint(e Endpoint, chainID uint64) *endpoint {
	return &endpoint{Endpoint: e, chainID: chainID, batch: cmp.Or(e.Batch, defaultBatch), lacks: map[string]time.Time{}}
}

// ask answers the calls that it can, and sets the fault of the others.
func (e *endpoint) ask(ctx context.Context, calls []*Call) {
	open, identify := e.prepare(calls)
	if len(open) == 0 {
		return
	}
	if !identify {
		e.send(ctx, open)
		e.learn(open)
		return
	}
	var id hexutil.Uint64
	who := &Call{Method: "eth_chainId", Result: &id, accept: func() error {
		if uint64(id) != e.chainID {
			return fmt.Errorf("%w: chain %d, not %d", ErrWrongChain, id, e.chainID)
		}
		return nil
	}}
	e.send(ctx, append([]*Call{who}, open...))
	if who.fault != nil {
		setFault(open, who.fault)
	}
	e.mu.Lock()
	e.identified = who.fault == nil
	e.mu.Unlock()
	e.learn(open)
}

// askUnlessHanging asks for the head. Nobody may be waiting for the answer,
// so an endpoint that hangs gets only one such request at a time.
func (e *endpoint) askUnlessHanging(ctx context.Context, call *Call) error {
	if e.hangs.Load() {
		if e.probing.Swap(true) {
			return errTimeout
		}
		defer e.probing.Store(false)
	}
	e.ask(ctx, []*Call{call})
	e.hangs.Store(errors.Is(call.fault, errTimeout))
	return call.fault
}

// prepare returns the calls worth sending, and whether the chain id must be
// asked with them. It is asked again with each block by number, as only a read
// by hash is sure to fail if the URL has come to lead to another chain.
func (e *endpoint) prepare(calls []*Call) (open []*Call, identify bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	identify = !e.identified
	for _, call := range calls {
		call.fault, call.Failed = nil, nil
		if at, ok := e.lacks[call.Method]; ok && time.Since(at) < lackTime {
			call.fault = ErrUnsupported
			continue
		}
		open = append(open, call)
		identify = identify || call.Method == "eth_getBlockByNumber"
	}
	return open, identify
}

// send splits the calls into requests of a size that the endpoint takes.
func (e *endpoint) send(ctx context.Context, calls []*Call) {
	e.mu.Lock()
	size := e.batch
	e.mu.Unlock()
	e.sendIn(ctx, calls, size)
}

func (e *endpoint) sendIn(ctx context.Context, calls []*Call, size int) {
	group := pool.New().WithMaxGoroutines(parallelBatches)
	for chunk := range slices.Chunk(calls, size) {
		group.Go(func() {
			setFault(chunk, nil)
			err := shield.Do(func() error { return e.exchange(ctx, chunk) })
			if errors.Is(err, errBatchRefused) && len(chunk) > 1 {
				e.split(ctx, chunk)
			} else if err != nil {
				setFault(chunk, err)
			}
		})
	}
	group.Wait()
}

// split sends a refused batch in halves. The smaller size is kept only if that
// helps, since an endpoint that is out of quota refuses in the same way.
func (e *endpoint) split(ctx context.Context, calls []*Call) {
	size := len(calls) / 2
	e.sendIn(ctx, calls, size)
	if slices.ContainsFunc(calls, func(call *Call) bool { return call.fault == nil }) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.batch = min(e.batch, size)
	}
}

func (e *endpoint) learn(calls []*Call) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, call := range calls {
		e.usage.count(call)
		switch {
		// A prefetch that hangs would cost every request more than it saves.
		case errors.Is(call.fault, ErrUnsupported), call.onlySavesTime && errors.Is(call.fault, errTimeout):
			e.lacks[call.Method] = time.Now()
		case call.fault != nil:
			e.failedAt = time.Now()
		}
	}
}

func (e *endpoint) failedWithin(d time.Duration) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Since(e.failedAt) < d
}

func setFault(calls []*Call, fault error) {
	for _, call := range calls {
		call.fault = fault
	}
}
