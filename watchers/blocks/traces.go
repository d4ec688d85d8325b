package blocks

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
)

const (
	// traceDepth is how far below the head a block is traced. A full node has the state of no more.
	traceDepth = 120
	// traceTime bounds the tracing in one step, so that a slow node cannot make the watcher lose ground.
	traceTime = 5 * time.Second
	// traceRest is how long balances alone are gone by, after tracing has failed.
	traceRest = time.Minute
)

// tracing is how the last attempt to trace blocks went.
type tracing struct {
	failure  error
	failedAt time.Time
}

func (t tracing) caveat() string {
	switch {
	case t.failure == nil:
		return ""
	case errors.Is(t.failure, chain.ErrUnsupported):
		return "; the node offers no traces, so coin is followed by balances"
	default:
		return "; blocks could not be traced, so coin is followed by balances"
	}
}

// findCoin adds the blocks in which an account with code paid coin, which its balance hides if as much arrives.
// It reports whether it has seen all such payments in the range.
func (s *scan) findCoin(ctx context.Context, head *chain.Header, latest accounts) bool {
	payers := s.payers(latest)
	if len(payers) == 0 || s.Network.LogsCoin(s.end) {
		s.tracing = tracing{}
		return true
	}
	if !s.Network.TraceBlocks || time.Since(s.tracing.failedAt) < traceRest {
		return false
	}
	tip := s.cursor.tip().Number
	var numbers []uint64
	for number := max(tip+traceDepth, uint64(head.Number)) - traceDepth + 1; number <= uint64(s.end.Number); number++ {
		numbers = append(numbers, number)
	}
	s.tracing = tracing{}
	if err := s.trace(ctx, numbers, payers); err != nil {
		s.tracing = tracing{failure: err, failedAt: time.Now()}
		if errors.Is(err, chain.ErrReorged) {
			s.tracing = tracing{} // The step fails on that too, and is repeated.
		}
		return false
	}
	return uint64(len(numbers)) == uint64(s.end.Number)-tip
}

// payers returns the operator's accounts that can pay from inside a call.
func (s *scan) payers(latest accounts) []common.Address {
	var payers []common.Address
	wallets := s.Policy.Load().Wallets
	for address, now := range latest {
		was := s.cursor.Accounts[address]
		if (now.HasCode || was != nil && was.HasCode) && wallets.Has(s.Network.ID, address) {
			payers = append(payers, address)
		}
	}
	return payers
}

func (s *scan) trace(ctx context.Context, numbers []uint64, payers []common.Address) error {
	ctx, cancel := context.WithTimeout(ctx, traceTime)
	defer cancel()
	// The traces of a full block on Ethereum are megabytes, and those of a rollup's are far smaller.
	atOnce := blocksAtOnce
	if s.Network.Stack == chain.Ethereum {
		atOnce = 2
	}
	for some := range slices.Chunk(numbers, atOnce) {
		payments, err := s.TracedPayments(ctx, s.end, some, payers)
		if err != nil {
			return err
		}
		for i, number := range some {
			for _, payment := range payments[i] {
				s.add(number).traced = payments[i]
				s.logged[payment.TxHash] = true
			}
		}
	}
	return nil
}
