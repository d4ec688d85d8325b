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

// handOver runs the request on the node, by whichever method the node has. why is the local engine's reason to give up.
func (s *simulation) handOver(ctx context.Context, why error) (*job.Simulation, error) {
	s.plan.gasCeiling = neededGas(s.facts, s.plan.nodeGas)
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

func (s *simulation) newSimulateV1(p plan, block vm.BlockContext) engine {
	return &simulateV1{facts: s.facts, plan: p, block: block}
}

func (s *simulation) newTraceCall(p plan, block vm.BlockContext) engine {
	return &traceCall{facts: s.facts, plan: p, block: block}
}

// forNode returns the plan for a node, which cannot be told to charge nothing
// without showing contracts a gas price of zero. Each sender is given what its
// gas costs up front.
func (p plan) forNode(ctx context.Context, state *chain.State) (plan, error) {
	p.steps = slices.Clone(p.steps)
	for i := range p.steps {
		next := &p.steps[i]
		account, err := state.Account(ctx, next.From)
		if err != nil {
			return p, err
		}
		next.CallArgs = next.withGasAtMost(p.gasCeiling)
		// With a tip as high as the cap, the price is the cap under any base fee.
		next.MaxFee = (*hexutil.Big)(p.prices.shown)
		next.MaxTip = next.MaxFee
		cost := new(big.Int).Mul(p.prices.shown, new(big.Int).SetUint64(uint64(next.Gas)))
		p.override(next.From, func(o *chain.Override) {
			balance := account.Balance
			if o.Balance != nil {
				balance = o.Balance.ToInt()
			}
			o.Balance = (*hexutil.Big)(new(big.Int).Add(balance, cost))
		})
	}
	return p, nil
}

// hasDeployedCode reports whether any of the accounts has code that someone deployed. What the
// chain itself provides at a reserved address has a stub of one byte at most.
func hasDeployedCode(ctx context.Context, state *chain.State, p plan, addresses []common.Address) (bool, error) {
	values, err := state.Read(ctx, chain.Reads{Accounts: addresses})
	if err != nil {
		return false, err
	}
	for address, account := range values.Accounts {
		if len(p.withPlannedCode(address, account).Code) > 1 {
			return true, nil
		}
	}
	return false, nil
}
