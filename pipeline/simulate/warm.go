package simulate

import (
	"bytes"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/sourcegraph/conc"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// maxPrefetches bounds the steps, and the tokens, whose state is fetched ahead.
	maxPrefetches = 8
	// maxWarmFetches bounds the round trips for a balance that the verdict may not need.
	maxWarmFetches = 3
)

// Warm fetches what decoding and running a transaction will read, so that verify
// can do that beside its own reads. It only saves time, and so reports no failure.
func Warm(ctx context.Context, state *chain.State, j *job.Job) {
	tx := j.Subject
	if tx.Kind != verdict.Transaction || tx.From == nil || j.Mined() != nil || j.Overtaken {
		return
	}
	var reads conc.WaitGroup
	defer reads.Wait()
	reads.Go(func() { _, _ = state.SuggestedTip(ctx) })
	if tx.To == nil || len(tx.Data) < selectorSize {
		return
	}
	// Later calls of the same function mostly find their state cached. One that does not prefetches as it runs.
	key := slices.Concat(tx.From[:], tx.To[:], tx.Data[:selectorSize])
	state.Once(ctx, key, func() bool {
		warmCall(ctx, &facts{job: j, subject: tx, wallet: *tx.From, state: state})
		return true
	})
}

// warmCall fetches the state that a transaction touches, and then that of its tokens.
func warmCall(ctx context.Context, f *facts) {
	only := newStep(f.wallet, f.subject.BatchCall, neededGas(f, nil))
	used := f.state.Prefetch(ctx, only.CallArgs, nil)
	// A contract that is both named and used is nearly always a token.
	isUnnamed := func(contract common.Address) bool { return !bytes.Contains(f.subject.Data, contract[:]) }
	tokens := slices.DeleteFunc(used, isUnnamed)

	var (
		reads  conc.WaitGroup
		assets []verdict.Asset
	)
	for _, token := range tokens[:min(len(tokens), maxPrefetches)] {
		assets = append(assets, verdict.Asset(token))
		reads.Go(func() { warmBalance(ctx, f, token) })
	}
	_, _ = f.state.Tokens(ctx, assets...)
	reads.Wait()
}

// warmBalance asks for the wallet's balance in the local EVM, which leaves the slots behind it in the cache.
func warmBalance(ctx context.Context, f *facts, token common.Address) {
	meter := newMeter(f)
	defer meter.close()
	empty := plan{prices: prices{base: common.Big0, shown: common.Big0}}
	l := newLocal(f, meter, empty, f.nextBlock(empty))
	l.reader = newReader(ctx, f.state, meter)
	l.reader.fetchesLeft = maxWarmFetches
	db, err := l.startingState()
	if err != nil {
		return
	}
	held := erc20Balance(tokenAt(token), f.wallet)
	_, _ = l.ask(ctx, db, []chain.Query{held.query()})
}

// prefetch asks the node, all at once, for the state that a plan's steps will touch.
func prefetch(ctx context.Context, f *facts, p plan) {
	var reads conc.WaitGroup
	gas := neededGas(f, p.nodeGas)
	for _, next := range p.steps[:min(len(p.steps), maxPrefetches)] {
		targetHasCode := next.To != nil && f.job.Accounts[*next.To].CodeHash != nil
		if len(next.Data) > 0 || targetHasCode {
			reads.Go(func() { f.state.Prefetch(ctx, next.withGasAtMost(gas), p.overrides) })
		}
	}
	reads.Wait()
}
