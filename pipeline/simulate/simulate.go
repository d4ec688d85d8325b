// Package simulate is the third stage. It runs a request on the pinned block,
// and reports what it does to the wallet.
//
// The run happens in go-ethereum's EVM, in this process. One that reaches code
// which only the chain's own node has is handed to that node. Logs only say
// where to look: every balance and allowance reported is what the contract
// answers before and after the run.
package simulate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Stage is the simulate stage.
type Stage struct {
	Chains chain.Clients
	Policy *policy.Current
	// Others are the chains on which an unused recipient is looked up.
	Others []uint64
	Clock  *clock.Clock
}

// Run sets the job's simulation. With no block or no wallet there is nothing to
// run, and the rules say so.
func (s Stage) Run(ctx context.Context, j *job.Job) error {
	wallet := j.Wallet()
	if wallet == nil || j.Overtaken || !slices.Contains(j.Done, job.Verify) && (j.Mined() == nil || j.Block == nil) {
		return nil
	}
	sim := &simulation{
		job: j, subject: j.Subject, wallet: *wallet, policy: s.Policy.Load(),
		state: s.Chains[j.Subject.ChainID].At(j.Block), now: s.Clock.Now(),
	}
	sim.meter = sim.newMeter()
	defer sim.meter.close()
	result, err := sim.run(ctx)
	if err != nil {
		return err
	}
	if err := sim.describe(ctx, result); err != nil {
		return err
	}
	if err := sim.valueShares(ctx, result); err != nil {
		return err
	}
	j.Simulation = result
	return s.meetParties(ctx, j, sim.state)
}

// simulation is the work on one job.
type simulation struct {
	job     *job.Job
	subject verdict.Subject
	wallet  common.Address
	policy  *policy.Policy
	state   *chain.State
	now     time.Time
	meter   *meter

	sender  chain.Account // the wallet's
	plan    plan
	nodeGas *nodeGas // set on the chains whose gas only the node can count
}

// watches reports whether an account's assets are ours to look after.
func (s *simulation) watches(account common.Address) bool {
	return s.isOurs(account) || slices.Contains(s.job.Meaning.Actors, account)
}

// isOurs reports whether an account is the wallet, or another of the operator's.
func (s *simulation) isOurs(account common.Address) bool {
	return account == s.wallet || s.policy.Wallets.Has(s.subject.ChainID, account)
}

func (s *simulation) run(ctx context.Context) (result *job.Simulation, err error) {
	if s.sender, err = s.state.Account(ctx, s.wallet); err != nil {
		return nil, err
	}
	if s.job.Form().Calls == nil && len(s.wrappedCalls()) == 0 {
		return s.allowed(ctx)
	}
	if mined := s.job.Mined(); mined != nil {
		return s.fromReceipt(ctx, mined)
	}
	if err := s.runAhead(ctx); err != nil {
		return nil, err
	}
	if result, err = s.makePlan(ctx); err != nil {
		return nil, err
	}
	if result != nil {
		result.Nonce, result.Curable = s.sender.Nonce, s.plan.early
		return result, nil
	}
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}
	result, err = s.runOn(ctx, s.local)
	if errors.Is(err, errNeedsNode) {
		result, err = s.handOver(ctx, err)
	}
	if err != nil {
		return nil, err
	}
	result.Overrides, result.Nonce, result.Curable = s.plan.notes, s.sender.Nonce, s.plan.early
	result.Tip, result.Market = verdict.NewAmount(s.plan.prices.tip), verdict.NewAmount(s.plan.prices.market)
	return result, nil
}

func (s *simulation) runOn(ctx context.Context, newEngine engineMaker) (*job.Simulation, error) {
	p := s.plan
	e := newEngine(p, s.nextBlock())
	run, err := e.run(ctx)
	if err != nil {
		return nil, err
	}
	if s.mayLackGas(p, run) {
		s.plan.gasCeiling = s.gasCap()
		return s.runOn(ctx, newEngine)
	}
	if charged, ok := s.withPaymasterCharge(p, run); ok {
		p = charged
		e = newEngine(p, s.nextBlock())
		if run, err = e.run(ctx); err != nil {
			return nil, err
		}
	}
	result := &job.Simulation{Engine: e.name(), GasUsed: run.gasUsed}
	if result.Revert, err = s.failure(ctx, e, run); result.Revert != "" || err != nil {
		result.Seen.Texts, result.Shortfall = run.revertText(), s.overdraft()
		return result, err
	}
	if err := s.measure(ctx, e, run, result); err != nil {
		return nil, err
	}
	s.attribute(e, run, result)
	if result.Fee, err = s.fee(ctx, run); err != nil {
		return nil, err
	}
	if result.Shortfall, err = s.shortfall(ctx, run, result.Fee); err != nil {
		return nil, err
	}
	result.Failed = s.innerFailure(run)
	if result.Divergence, err = s.divergence(ctx, p, newEngine, run, result); err != nil {
		return nil, err
	}
	if result.Divergence == "" && run.readsTime {
		if result.Divergence, err = s.divergenceInTime(ctx, p, newEngine, result); err != nil {
			return nil, err
		}
	}
	result.Unsellable, err = s.resell(ctx, p, newEngine, e, result)
	return result, err
}

// failure says why the chain would not carry the request out, if it would not.
func (s *simulation) failure(ctx context.Context, e engine, run *run) (string, error) {
	_, isLocal := e.(*local)
	switch {
	case run.failure != "" && isLocal && s.nodeGas != nil && s.nodeGas.failure == "":
		return "", fmt.Errorf("%w: it fails under Ethereum's rules but not on this chain", errNeedsNode)
	case run.failure != "":
		return run.failure, nil
	case s.state.Network.Stack.ReserveCoins > 0:
		if breach, err := s.reserveBreach(ctx, run); breach != "" || err != nil {
			return breach, err
		}
	}
	if s.nodeGas != nil {
		return s.nodeGas.failure, nil
	}
	return "", nil
}
