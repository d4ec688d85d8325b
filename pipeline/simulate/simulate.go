// Package simulate is the third stage. It runs a request on the pinned block,
// and reports what it does to the wallet.
//
// The run happens in go-ethereum's EVM, in this process. One that reaches code
// which only the chain's own node has is handed to that node. Logs only say
// where to look: every balance and allowance reported is what the contract
// answers before and after the run.
//
// A planner turns the request into a plan of transactions, and a simulation runs
// the plan on an engine. A measurement then finds the effects, a feeEstimator the
// cost, and furtherRuns whether the outcome holds in other blocks. A mined
// transaction is not run, but read by a receiptReader. All share one job's facts.
package simulate

import (
	"context"
	"slices"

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
	// OtherChains are those on which an unused recipient, or a Safe before 1.3.0, is looked up.
	OtherChains []uint64
	Clock       *clock.Clock
}

// Run sets the job's simulation. With no block or no wallet there is nothing to
// run, and the rules say so.
func (s Stage) Run(ctx context.Context, j *job.Job) error {
	if j.Wallet() == nil || j.Overtaken || !isReady(j) {
		return nil
	}
	current := s.Policy.Load()
	assumed := j.PolicyUnder(current)
	if err := s.runUnder(ctx, j, assumed); err != nil {
		return err
	}
	// Trusted code is examined less. So if the run takes from a wallet that trusts fewer addresses, it must be done again.
	actual := j.PolicyUnder(current)
	isLost := func(party policy.Party) bool {
		return party.On(j.Subject.ChainID) && !actual.Trusted.Has(j.Subject.ChainID, party.Address)
	}
	if len(current.Scopes) == 0 || !slices.ContainsFunc(assumed.Trusted, isLost) {
		return nil
	}
	j.Simulation = nil
	return s.runUnder(ctx, j, actual)
}

func (s Stage) runUnder(ctx context.Context, j *job.Job, current *policy.Policy) error {
	f := &facts{
		job:     j,
		subject: j.Subject,
		wallet:  *j.Wallet(),
		policy:  current,
		state:   s.Chains[j.Subject.ChainID].At(j.Block).For(j.CallKind()),
		now:     s.Clock.Now(),
	}
	meter := newMeter(f)
	defer meter.close()
	result, err := findEffects(ctx, f, meter)
	if err != nil {
		return err
	}
	if err := describeTokens(ctx, f, result); err != nil {
		return err
	}
	if err := valueShares(ctx, f, result); err != nil {
		return err
	}
	if message := j.Meaning.Typed; message != nil && message.IsOwnerless {
		result.SharedWith, err = accountsSharingSignature(ctx, f, meter)
		if err != nil {
			return err
		}
	}
	j.Prices, err = s.readPrices(ctx, f, result)
	if err != nil {
		return err
	}
	j.Simulation = result
	return s.identifyParties(ctx, j, f.state)
}

// isReady reports whether verify got far enough. A mined transaction needs only its block to have been pinned.
func isReady(j *job.Job) bool {
	if slices.Contains(j.Done, job.Verify) {
		return true
	}
	return j.Mined() != nil && j.Block != nil
}

// findEffects takes them from what a signature allows, from a receipt, or from a run.
func findEffects(ctx context.Context, f *facts, meter *meter) (*job.Simulation, error) {
	sender, err := readSender(ctx, f)
	if err != nil {
		return nil, err
	}
	hasCalls := f.job.Form().Calls != nil || len(f.wrappedCalls()) > 0
	if !hasCalls {
		return signatureEffects(ctx, f, sender.Nonce)
	}
	if mined := f.job.Mined(); mined != nil {
		return receiptEffects(ctx, f, mined)
	}
	return planAndRun(ctx, f, meter, sender)
}

func planAndRun(ctx context.Context, f *facts, meter *meter, sender sender) (*job.Simulation, error) {
	p := &planner{facts: f, sender: sender}
	if err := p.runAhead(ctx, meter); err != nil {
		return nil, err
	}
	refusal, err := p.makePlan(ctx)
	if err != nil {
		return nil, err
	}
	if refusal != nil {
		refusal.Nonce = p.sender.Nonce
		refusal.Curable = p.plan.isAheadOfTurn
		return refusal, nil
	}
	if err := p.prepare(ctx); err != nil {
		return nil, err
	}
	s := &simulation{facts: f, meter: meter, sender: p.sender, plan: p.plan}
	result, err := s.run(ctx)
	if err != nil || result.Revert == "" || f.subject.Kind != verdict.SafeExecution {
		return result, err
	}
	return s.runPastGuard(ctx, result)
}
