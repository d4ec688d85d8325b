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
	// unsupportedTime is how long a method that an endpoint lacks is not tried again.
	unsupportedTime = time.Minute
)

// Endpoint is one node's HTTP address.
type Endpoint struct {
	Label string // what messages call it
	URL   string
	Batch int // the most calls in one request; zero to find out
	// Timeout bounds one request. It is zero for the default.
	Timeout time.Duration
}

// endpoint is an Endpoint, and what has been learnt about it.
type endpoint struct {
	Endpoint
	chainID uint64

	// isLagging is set if it did not give the newest head, so it may lack that block's state.
	isLagging atomic.Bool
	// isHanging is set if its last request for the head timed out.
	isHanging atomic.Bool
	// isProbing is set while a request for the head is finding out whether it still hangs.
	isProbing atomic.Bool

	mu               sync.Mutex
	maxBatch         int
	isChainIDChecked bool
	unsupportedAt    map[string]time.Time // by feature
	failedAt         time.Time
	lateAt           time.Time // when it last gave its head long after another endpoint had
	retryAfter       time.Time // from the Retry-After header
	usage            Usage
}

func newEndpoint(config Endpoint, chainID uint64) *endpoint {
	return &endpoint{
		Endpoint:      config,
		chainID:       chainID,
		maxBatch:      cmp.Or(config.Batch, defaultBatch),
		unsupportedAt: map[string]time.Time{},
	}
}

// ask answers the calls that it can, and sets the error of the others.
func (e *endpoint) ask(ctx context.Context, calls []*Call) {
	supported, needsChainID := e.prepare(calls)
	if len(supported) == 0 {
		return
	}
	if needsChainID {
		e.sendWithChainID(ctx, supported)
	} else {
		e.send(ctx, supported, e.batchSize())
	}
	e.recordOutcomes(supported)
}

// askUnlessHanging asks for the head. It may be that nobody waits for the answer,
// so an endpoint that hangs gets only one such request at a time.
func (e *endpoint) askUnlessHanging(ctx context.Context, call *Call) error {
	if e.isHanging.Load() {
		wasProbing := e.isProbing.Swap(true)
		if wasProbing {
			return errTimeout
		}
		defer e.isProbing.Store(false)
	}
	e.ask(ctx, []*Call{call})
	e.isHanging.Store(errors.Is(call.err, errTimeout))
	return call.err
}

// prepare returns the calls worth sending, and whether the chain id must be
// asked with them. It is asked again with each block by number, as only a read
// by hash is sure to fail if the URL has come to lead to another chain.
func (e *endpoint) prepare(calls []*Call) (supported []*Call, needsChainID bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	needsChainID = !e.isChainIDChecked
	for _, call := range calls {
		call.err = nil
		call.Failed = nil
		if time.Since(e.unsupportedAt[call.feature()]) < unsupportedTime {
			call.err = ErrUnsupported
			continue
		}
		supported = append(supported, call)
		if call.Method == "eth_getBlockByNumber" {
			needsChainID = true
		}
	}
	return supported, needsChainID
}

// sendWithChainID sends eth_chainId ahead of the calls, and fails them all unless the chain is the right one.
func (e *endpoint) sendWithChainID(ctx context.Context, calls []*Call) {
	var chainID hexutil.Uint64
	check := &Call{
		Method:   "eth_chainId",
		Result:   &chainID,
		validate: func() error { return checkChainID(uint64(chainID), e.chainID) },
	}
	e.send(ctx, append([]*Call{check}, calls...), e.batchSize())
	if !check.isAnswered() {
		setErrors(calls, check.err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.isChainIDChecked = check.isAnswered()
}

func checkChainID(got, want uint64) error {
	if got != want {
		return fmt.Errorf("%w: chain %d, not %d", ErrWrongChain, got, want)
	}
	return nil
}

// send splits the calls into requests of at most size calls each.
func (e *endpoint) send(ctx context.Context, calls []*Call, size int) {
	group := pool.New().WithMaxGoroutines(parallelBatches)
	for batch := range slices.Chunk(calls, size) {
		group.Go(func() {
			setErrors(batch, nil)
			err := shield.Do(func() error { return e.exchange(ctx, batch) })
			if errors.Is(err, errBatchRefused) && len(batch) > 1 {
				e.sendInHalves(ctx, batch)
			} else if err != nil {
				setErrors(batch, err)
			}
		})
	}
	group.Wait()
}

// sendInHalves sends a batch that was refused. The smaller size is kept only if it
// helps, since an endpoint that is out of quota refuses in the same way.
func (e *endpoint) sendInHalves(ctx context.Context, calls []*Call) {
	size := len(calls) / 2
	e.send(ctx, calls, size)
	if slices.ContainsFunc(calls, (*Call).isAnswered) {
		e.lowerBatchSize(size)
	}
}

// batchSize returns the most calls that the endpoint is thought to take in one request.
func (e *endpoint) batchSize() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.maxBatch
}

func (e *endpoint) lowerBatchSize(size int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.maxBatch = min(e.maxBatch, size)
}

// recordOutcomes counts the calls, and remembers which methods the endpoint lacks and when it failed.
func (e *endpoint) recordOutcomes(calls []*Call) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, call := range calls {
		e.usage.count(call)
		if call.showsLack() {
			e.unsupportedAt[call.feature()] = time.Now()
		} else if call.err != nil {
			e.failedAt = time.Now()
		}
	}
}

func (e *endpoint) offers(feature string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Since(e.unsupportedAt[feature]) >= unsupportedTime
}

func (e *endpoint) failedWithin(period time.Duration) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Since(e.failedAt) < period
}
