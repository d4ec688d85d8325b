package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// simulation runs a finished plan, and gathers all that can be learnt from it.
type simulation struct {
	*facts
	meter  *meter
	sender sender // as the plan finds it
	plan   plan

	hasRunLocally bool
}

// run tries the local engine first, and the node where that is not enough.
func (s *simulation) run(ctx context.Context) (*job.Simulation, error) {
	result, err := s.runOn(ctx, s.newLocal)
	if errors.Is(err, errNeedsNode) {
		result, err = s.handOver(ctx, err)
	}
	if err != nil {
		return nil, err
	}
	if err := s.markPendingChanges(ctx, result.Holdings); err != nil {
		return nil, err
	}
	result.Overrides = s.plan.notes
	result.Nonce = s.sender.Nonce
	result.Curable = s.plan.isAheadOfTurn
	result.Tip = verdict.NewAmount(s.plan.prices.tip)
	result.Market = verdict.NewAmount(s.plan.prices.market)
	return result, nil
}

func (s *simulation) newLocal(p plan, block vm.BlockContext) engine {
	l := newLocal(s.facts, s.meter, p, block)
	l.followsRun = s.hasRunLocally
	s.hasRunLocally = true
	return l
}

// runOn does the whole of the work with one kind of engine.
func (s *simulation) runOn(ctx context.Context, newEngine engineMaker) (*job.Simulation, error) {
	first, err := s.firstRun(ctx, newEngine)
	if err != nil {
		return nil, err
	}
	result := &job.Simulation{Engine: first.engine.name(), GasUsed: first.run.gasUsed}
	result.Revert, err = s.failure(ctx, first)
	if err == nil && result.Revert == "" {
		result.Revert, err = s.factoryFailure(ctx, newEngine)
	}
	if err != nil {
		return nil, err
	}
	if result.Revert != "" {
		result.Seen.Texts = first.run.revertText()
		result.Shortfall = s.overdraft(ctx, first)
		return result, nil
	}

	if err := measure(ctx, s.facts, first, result); err != nil {
		return nil, err
	}
	unstated := attribute(s.facts, first, result)
	if err := s.findBounds(ctx, first, unstated, result); err != nil {
		return nil, err
	}
	fees := feeEstimator{facts: s.facts, meter: s.meter, sender: s.sender, plan: s.plan, run: first.run}
	result.Fee, result.Shortfall, err = fees.estimate(ctx)
	if err != nil {
		return nil, err
	}
	result.Failed = cmp.Or(innerFailure(s.facts, first.run), unmadeCall(s.facts, first))
	result.Loans, err = s.worstLoanHealths(ctx, newEngine, first, result.Bounds)
	if err != nil {
		return nil, err
	}
	result.Loans, err = s.withWholeRepayments(ctx, newEngine, first, result.Loans)
	if err != nil {
		return nil, err
	}

	further := furtherRuns{facts: s.facts, newEngine: newEngine, first: first, firstResult: result}
	result.Divergence, err = further.divergence(ctx)
	if err != nil {
		return nil, err
	}
	result.Unsellable, err = further.unsellable(ctx)
	return result, err
}

// firstRun returns the run whose effects are reported. It is made again if it may have lacked gas, or a paymaster has yet to charge.
func (s *simulation) firstRun(ctx context.Context, newEngine engineMaker) (execution, error) {
	first, err := s.execute(ctx, newEngine, s.plan)
	if err != nil {
		return execution{}, err
	}
	if mayLackGas(first.run, s.plan.gasCeiling, s.gasCap()) {
		s.plan.gasCeiling = s.gasCap()
		return s.firstRun(ctx, newEngine)
	}
	if charged, ok := withPaymasterCharge(s.facts, s.plan, first.run); ok {
		return s.execute(ctx, newEngine, charged)
	}
	return first, nil
}

func (s *simulation) execute(ctx context.Context, newEngine engineMaker, p plan) (execution, error) {
	e := newEngine(p, s.nextBlock(p))
	r, err := e.run(ctx)
	return execution{plan: p, engine: e, run: r}, err
}

// failure says why the chain would not carry the request out, if it would not.
func (s *simulation) failure(ctx context.Context, first execution) (string, error) {
	nodeGas := s.plan.nodeGas
	if first.run.failure != "" {
		_, isLocal := first.engine.(*local)
		succeedsOnNode := nodeGas != nil && nodeGas.failure == ""
		if isLocal && succeedsOnNode {
			return "", fmt.Errorf("%w: it fails under Ethereum's rules but not on this chain", errNeedsNode)
		}
		return first.run.failure, nil
	}
	if s.state.Network.Stack.ReserveCoins > 0 {
		rule := reserveRule{facts: s.facts, walletNonce: s.sender.Nonce, plan: s.plan}
		breach, err := rule.breach(ctx, first.run)
		if breach != "" || err != nil {
			return breach, err
		}
	}
	if nodeGas != nil {
		return nodeGas.failure, nil
	}
	return "", nil
}
