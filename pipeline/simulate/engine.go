package simulate

import (
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// errNeedsNode reports a run whose outcome in our EVM would mean nothing.
var errNeedsNode = errors.New("only the chain's node can run it")

// engine runs one plan. Fees are worked out apart, so that they never mix with the effects.
type engine interface {
	name() verdict.Engine
	run(context.Context) (*run, error)
	// compare puts queries to contracts, before and after the run.
	compare(context.Context, []chain.Query) (comparison, error)
}

// engineMaker makes an engine that runs a plan in the given block.
type engineMaker func(plan, vm.BlockContext) engine

// comparison has the answers to the same queries before a run and after it.
type comparison struct{ before, after map[chain.Query]chain.Answer }

func newComparison() comparison {
	return comparison{before: map[chain.Query]chain.Answer{}, after: map[chain.Query]chain.Answer{}}
}

// execution is a plan that has been run, with the engine that can still answer queries about it.
type execution struct {
	plan   plan
	engine engine
	run    *run
}
