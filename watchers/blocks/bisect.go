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

// stretch is the blocks after low, up to and with high, and the accounts at both ends.
type stretch struct {
	low, high     uint64
	before, after accounts
}

func (t stretch) middle() uint64 { return t.low + (t.high-t.low)/2 }

// searchState adds the blocks in which a nonce was used, or the balance of an address with code fell.
func (s *scan) searchState(ctx context.Context, atEnd accounts) (err error) {
	tip, atTip := s.cursor.tip(), s.cursor.Accounts
	if s.cursor.AccountsAt != tip.Hash || compare(atTip, atEnd).unknown {
		if atTip, err = s.node.accounts(ctx, tip, s.watched, atTip); err != nil {
			return err
		}
	}
	// Level by level, so that the stretches of a busy address share their requests.
	for level := []stretch{{tip.Number, uint64(s.end.Number), atTip, atEnd}}; len(level) > 0; {
		var open []stretch
		for _, t := range level {
			if settled, err := s.settle(ctx, t); err != nil {
				return err
			} else if !settled {
				open = append(open, t)
			}
		}
		if level, err = s.halve(ctx, open); err != nil {
			return err
		}
	}
	return nil
}

// settle adds the blocks of a stretch that is not worth halving.
func (s *scan) settle(ctx context.Context, t stretch) (bool, error) {
	switch c := compare(t.before, t.after); {
	case c.none():
		return true, nil
	case t.high-t.low == 1:
		if c.fell || c.nonces > 0 {
			s.add(t.high).fell = c.fell
		}
		return true, nil
	case !c.moved && (t.high-t.low)/blocksPerNonce <= c.nonces:
		numbers := s.addAll(t.low, t.high)
		// A key that was delegated in between may have lost coin while it had code.
		err := s.read(ctx, numbers)
		return err == nil && !slices.ContainsFunc(numbers, s.delegates), err
	}
	return false, nil
}

func (s *scan) delegates(number uint64) bool {
	return slices.ContainsFunc(s.found[number].block.Transactions, func(tx chain.Transaction) bool { return len(tx.Authorizations) > 0 })
}

// halve reads the accounts that changed in each stretch, at its middle.
func (s *scan) halve(ctx context.Context, stretches []stretch) (halves []stretch, _ error) {
	middles := make([]chain.Header, len(stretches))
	var calls []*chain.Call
	for i, t := range stretches {
		calls = append(calls, chain.HeaderCall(t.middle(), &middles[i]))
	}
	if err := s.node.along(ctx, s.end, calls...); err != nil {
		return nil, err
	}
	var readings []reading
	for i, t := range stretches {
		changed := maps.Clone(t.after)
		maps.DeleteFunc(changed, func(address common.Address, a *account) bool { return compare(t.before, accounts{address: a}).none() })
		r := newReading(middles[i].Hash, slices.Collect(maps.Keys(changed)), t.before, changed)
		readings = append(readings, r)
		halves = append(halves, stretch{t.low, t.middle(), t.before, r.into}, stretch{t.middle(), t.high, r.into, changed})
	}
	return halves, s.node.read(ctx, readings...)
}
