package blocks

import (
	"context"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// blocksPerNonce is how many blocks can be read for the cost of finding one by bisection.
const blocksPerNonce = 8

// blockRange is the blocks after low, up to and with high, and the accounts at both ends.
type blockRange struct {
	low, high     uint64
	before, after accounts
}

func (r blockRange) middle() uint64 { return r.low + (r.high-r.low)/2 }

// searchState adds the blocks in which a nonce was used, or the balance of an address with code fell.
func (s *scan) searchState(ctx context.Context, atEnd accounts) (err error) {
	tip := s.cursor.tip()
	atTip := s.cursor.Accounts
	if s.cursor.AccountsAt != tip.Hash || compare(atTip, atEnd).unknown {
		atTip, err = s.node.accounts(ctx, tip, s.watched, atTip)
		if err != nil {
			return err
		}
	}
	// The bisection goes level by level, so that the ranges of a busy address share their requests.
	level := []blockRange{{low: tip.Number, high: uint64(s.end.Number), before: atTip, after: atEnd}}
	for len(level) > 0 {
		var unresolved []blockRange
		for _, part := range level {
			isResolved, err := s.resolve(ctx, part)
			if err != nil {
				return err
			}
			if !isResolved {
				unresolved = append(unresolved, part)
			}
		}
		level, err = s.halve(ctx, unresolved)
		if err != nil {
			return err
		}
	}
	return nil
}

// resolve adds the blocks of a range that is not worth halving. It reports false if the range must be halved.
func (s *scan) resolve(ctx context.Context, part blockRange) (bool, error) {
	changed := compare(part.before, part.after)
	length := part.high - part.low
	isCheaperToRead := length/blocksPerNonce <= changed.nonces
	switch {
	case changed.none():
		return true, nil
	case length == 1:
		if changed.fell || changed.nonces > 0 {
			s.add(part.high).fell = changed.fell
		}
		return true, nil
	case !changed.moved && isCheaperToRead:
		numbers := s.addAll(part.low, part.high)
		if err := s.read(ctx, numbers); err != nil {
			return false, err
		}
		// A key that was delegated in between may have lost coin while it had code.
		return !slices.ContainsFunc(numbers, s.hasDelegation), nil
	default:
		return false, nil
	}
}

func (s *scan) hasDelegation(number uint64) bool {
	txs := s.found[number].block.Transactions
	return slices.ContainsFunc(txs, func(tx chain.Transaction) bool { return len(tx.Authorizations) > 0 })
}

// halve reads the accounts that changed in each range, at its middle.
func (s *scan) halve(ctx context.Context, ranges []blockRange) (halves []blockRange, _ error) {
	middles := make([]chain.Header, len(ranges))
	var calls []*chain.Call
	for i, part := range ranges {
		calls = append(calls, chain.HeaderCall(part.middle(), &middles[i]))
	}
	if err := s.node.along(ctx, s.end, calls...); err != nil {
		return nil, err
	}
	var readings []reading
	for i, part := range ranges {
		changed := maps.Clone(part.after)
		maps.DeleteFunc(changed, func(address common.Address, a *account) bool {
			return compare(part.before, accounts{address: a}).none()
		})
		middle := newReading(middles[i].Hash, slices.Collect(maps.Keys(changed)), part.before, changed)
		readings = append(readings, middle)
		halves = append(halves,
			blockRange{low: part.low, high: part.middle(), before: part.before, after: middle.into},
			blockRange{low: part.middle(), high: part.high, before: middle.into, after: changed},
		)
	}
	return halves, s.node.read(ctx, readings...)
}
