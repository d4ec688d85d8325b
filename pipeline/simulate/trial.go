package simulate

import (
	"context"

	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/sourcegraph/conc"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

// trial is a further run of a plan, in another block or at another price, and what came of it.
type trial struct {
	plan  plan
	block vm.BlockContext

	err     error
	failed  bool // the transaction failed, so there is no result
	gasPeak uint64
	result  job.Simulation
}

// runTrials makes the node's runs side by side, since they only wait. Local ones go in turn, so that a request uses one core.
func (s *simulation) runTrials(ctx context.Context, newEngine engineMaker, trials []*trial) {
	var running conc.WaitGroup
	defer running.Wait()
	for _, t := range trials {
		e := newEngine(t.plan, t.block)
		if _, isLocal := e.(*local); !isLocal {
			running.Go(func() { t.err = s.runTrial(ctx, e, t) })
			continue
		}
		t.err = s.runTrial(ctx, e, t)
		if t.err != nil {
			return // The callers stop at the first error.
		}
	}
}

func (s *simulation) runTrial(ctx context.Context, e engine, t *trial) error {
	run, err := e.run(ctx)
	if err != nil {
		return err
	}
	if run.failure != "" {
		t.failed = true
		return nil
	}
	t.gasPeak = run.gasPeak
	return s.measure(ctx, e, run, &t.result)
}
