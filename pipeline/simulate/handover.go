package simulate

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// errNeedsTrace reports a run in which eth_simulateV1 may have hidden something that matters.
var errNeedsTrace = errors.New("only debug_traceCall can show that")

// handOver runs the request on the node, by whichever method the node has.
func (s *simulation) handOver(ctx context.Context, why error) (*job.Simulation, error) {
	s.plan.gasCeiling = s.neededGas()
	result, simulateErr := s.runOn(ctx, s.newSimulateV1)
	needsTrace := errors.Is(simulateErr, errNeedsTrace)
	if !needsTrace && !errors.Is(simulateErr, chain.ErrUnsupported) {
		return result, simulateErr
	}
	result, err := s.runOn(ctx, s.newTraceCall)
	switch {
	case !errors.Is(err, chain.ErrUnsupported):
		return result, err
	case needsTrace:
		return nil, fmt.Errorf("%w, which no endpoint offers", simulateErr)
	default:
		return nil, fmt.Errorf("%w, and no endpoint offers eth_simulateV1 or debug_traceCall", why)
	}
}

// priced returns the plan for a node, which cannot be told to charge nothing
// without showing contracts a gas price of zero. Each sender is given what its
// gas costs up front.
func (p plan) priced(ctx context.Context, state *chain.State) (plan, error) {
	p.steps = slices.Clone(p.steps)
	for i := range p.steps {
		next := &p.steps[i]
		account, err := state.Account(ctx, next.From)
		if err != nil {
			return p, err
		}
		next.Gas = min(next.Gas, hexutil.Uint64(p.gasCeiling))
		// With a tip as high as the cap, the price is the cap under any base fee.
		next.MaxFee = (*hexutil.Big)(p.prices.seen)
		next.MaxTip = next.MaxFee
		cost := new(big.Int).Mul(p.prices.seen, new(big.Int).SetUint64(uint64(next.Gas)))
		p.override(next.From, func(o *chain.Override) {
			balance := account.Balance
			if o.Balance != nil {
				balance = o.Balance.ToInt()
			}
			o.Balance = (*hexutil.Big)(cost.Add(cost, balance))
		})
	}
	return p, nil
}

// blockOverrides tells a node which block to run in. Left to itself, it makes up one that a contract can tell from a real block.
func (s *simulation) blockOverrides(block vm.BlockContext) *chain.BlockOverrides {
	overrides := &chain.BlockOverrides{
		Time:         hexutil.Uint64(block.Time),
		FeeRecipient: &block.Coinbase,
		PrevRandao:   block.Random,
		BaseFee:      (*hexutil.Big)(block.BaseFee),
	}
	if block.GasLimit != uint64(s.state.Head.GasLimit) {
		overrides.GasLimit = hexutil.Uint64(block.GasLimit)
	}
	return overrides
}

// blocksSkipped returns how many blocks lie between the head and the given one. The difference
// in numbers would not do, since contracts on Arbitrum are shown the number of an L1 block.
func (s *simulation) blocksSkipped(block vm.BlockContext) uint64 {
	return block.BlockNumber.Uint64() - s.nextBlock().BlockNumber.Uint64()
}

func (s *simulation) nextBlock() vm.BlockContext {
	return nextBlock(s.state, s.plan.prices.base, s.now)
}

// runsContracts reports whether any of the accounts has code that someone deployed. What the
// chain itself provides at a reserved address has a stub of one byte at most.
func (s *simulation) runsContracts(ctx context.Context, addresses []common.Address) (bool, error) {
	values, err := s.state.Read(ctx, chain.Reads{Accounts: addresses})
	if err != nil {
		return false, err
	}
	for address, account := range values.Accounts {
		if len(s.withOverride(address, account).Code) > 1 {
			return true, nil
		}
	}
	return false, nil
}
