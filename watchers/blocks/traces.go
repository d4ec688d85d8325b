package blocks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// traceDepth is how far below the head a block is traced. A full node has the state of no more.
	traceDepth = 120
	// traceTimeout bounds the tracing in one step, so that a slow node cannot make the watcher lose ground.
	traceTimeout = 10 * time.Second
	// traceRetryDelay is how long balances alone are gone by, after tracing has failed.
	traceRetryDelay = time.Minute
)

// tracing is how the last attempt to trace blocks went.
type tracing struct {
	failure  error
	failedAt time.Time
	// hasWorked is set if any block has been traced since the watcher started.
	hasWorked bool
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
func (s *scan) findCoin(ctx context.Context, head *chain.Header, latest accounts) (isWhole bool, _ error) {
	payers := s.payers(latest)
	if len(payers) == 0 || s.Network.LogsCoin(s.end) {
		s.tracing.failure = nil
		return true, nil
	}
	if !s.Network.TraceBlocks || time.Since(s.tracing.failedAt) < traceRetryDelay {
		return false, nil
	}
	tip := s.cursor.tip().Number
	var numbers []uint64
	// Tracing starts after the tip, or traceDepth below the head if that is later.
	first := max(tip+traceDepth, uint64(head.Number)) - traceDepth + 1
	for number := first; number <= uint64(s.end.Number); number++ {
		numbers = append(numbers, number)
	}
	isWhole, err := s.trace(ctx, numbers, payers)
	if errors.Is(err, chain.ErrReorged) || ctx.Err() != nil {
		return false, err
	}
	s.tracing.failure = err
	if err != nil {
		s.tracing.failedAt = time.Now()
		return false, s.reportUntraced(err)
	}
	return isWhole && uint64(len(numbers)) == uint64(s.end.Number)-tip, nil
}

// reportUntraced says nothing of a node that has never given a trace. Of one that has, the failure could be a thief's doing.
func (s *scan) reportUntraced(cause error) error {
	if !s.tracing.hasWorked {
		return nil
	}
	day := time.Now().UTC().Format(time.DateOnly)
	event := fmt.Sprint("untraced ", s.Network.ID, " ", day)
	message := fmt.Sprintf("The blocks of %s after %d could not be traced (%s). For a minute, coin that leaves a Safe or smart account "+
		"with no log is missed if as much arrives in its block.", s.Network.Name, s.cursor.tip().Number, verdict.Clean(cause.Error(), 200))
	alert := verdict.NewAlert(event, verdict.AlertWatcherGap, verdict.Warning, s.Network.ID, message)
	return s.Store.Update(func(tx store.Tx) error { return tx.CountAlert(alert, uint64(s.end.Number), 1) })
}

// payers returns the operator's accounts that can pay from inside a call.
func (s *scan) payers(latest accounts) []common.Address {
	var payers []common.Address
	current := s.Policy.Load()
	for address, now := range latest {
		was := s.cursor.Accounts[address]
		hadCode := was != nil && was.HasCode
		if (now.HasCode || hadCode) && current.HasWallet(s.Network.ID, address) {
			payers = append(payers, address)
		}
	}
	return payers
}

// trace reports whether it has seen every call, and not only balances.
func (s *scan) trace(ctx context.Context, numbers []uint64, payers []common.Address) (sawCalls bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, traceTimeout)
	defer cancel()
	// The traces of a full block on Ethereum are megabytes, and those of a rollup's are far smaller.
	atOnce := blocksAtOnce
	if s.Network.Stack.HasSlowBlocks {
		atOnce = 2
	}
	sawCalls = true
	for some := range slices.Chunk(numbers, atOnce) {
		payments, err := s.TracedPayments(ctx, s.end, some, payers)
		if err != nil {
			sawCalls = false
			payments, err = s.TracedBalanceDecreases(ctx, s.end, some, payers)
		}
		if err != nil {
			return false, err
		}
		s.tracing.hasWorked = true
		for i, number := range some {
			for _, payment := range payments[i] {
				s.add(number).traced = payments[i]
				s.logged[payment.TxHash] = true
			}
		}
	}
	return sawCalls, nil
}
