package simulate

import (
	"context"

	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/sourcegraph/conc"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

// furtherRuns runs a plan again after its first run has succeeded: in other blocks, and with the sale of what it bought.
type furtherRuns struct {
	*facts
	newEngine   engineMaker
	first       execution
	firstResult *job.Simulation
}

// divergence says who is paid differently in another environment or at a later time, if anyone is.
// The plan is run again only where its code could tell the difference.
func (f furtherRuns) divergence(ctx context.Context) (string, error) {
	if reruns := f.variations(); len(reruns) > 0 {
		divergence, err := f.divergenceInEnvironment(ctx, reruns)
		if divergence != "" || err != nil {
			return divergence, err
		}
	}
	if f.first.run.readsTime {
		return f.divergenceInTime(ctx)
	}
	return "", nil
}

// rerun is a further run of a plan, in another block or at another price, and what came of it.
type rerun struct {
	plan  plan
	block vm.BlockContext

	err error
	// failed is set if the transaction failed, so that there is no result.
	failed  bool
	gasPeak uint64
	result  job.Simulation
}

// newRerun returns a rerun that does not yet differ from the first run.
func (f furtherRuns) newRerun() *rerun {
	return &rerun{plan: f.first.plan, block: f.nextBlock(f.first.plan)}
}

// runAll makes the node's runs side by side, since they only wait. Local ones go in turn, so that a request uses one core.
func (f furtherRuns) runAll(ctx context.Context, reruns []*rerun) {
	var running conc.WaitGroup
	defer running.Wait()
	for _, again := range reruns {
		e := f.newEngine(again.plan, again.block)
		if _, isLocal := e.(*local); !isLocal {
			running.Go(func() { again.err = f.runOne(ctx, e, again) })
			continue
		}
		again.err = f.runOne(ctx, e, again)
		// The callers stop at the first error, so the rest would not be looked at.
		if again.err != nil {
			return
		}
	}
}

func (f furtherRuns) runOne(ctx context.Context, e engine, again *rerun) error {
	r, err := e.run(ctx)
	if err != nil {
		return err
	}
	if r.failure != "" {
		again.failed = true
		return nil
	}
	again.gasPeak = r.gasPeak
	return measure(ctx, f.facts, execution{plan: again.plan, engine: e, run: r}, &again.result)
}
