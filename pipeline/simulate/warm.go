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
	// mostPrefetches bounds the steps, and the tokens, whose state is fetched ahead.
	mostPrefetches = 8
	// warmFetches bounds the round trips for a balance that the verdict may not need.
	warmFetches = 3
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
	if tx.To == nil || len(tx.Data) < 4 {
		return
	}
	// Later calls of the same function mostly find their state cached. One that does not prefetches as it runs.
	state.Once(ctx, slices.Concat(tx.From[:], tx.To[:], tx.Data[:4]), func() bool {
		s := &simulation{job: j, subject: tx, wallet: *tx.From, state: state}
		used := state.Prefetch(ctx, s.withNeededGas(s.step(s.wallet, tx.BatchCall)), nil)
		// A contract that is both named and used is nearly always a token.
		named := slices.DeleteFunc(used, func(contract common.Address) bool { return !bytes.Contains(tx.Data, contract[:]) })
		s.warmTokens(ctx, named[:min(len(named), mostPrefetches)])
		return true
	})
}

// warmTokens reads what describes each token, and the wallet's balance of it.
func (s *simulation) warmTokens(ctx context.Context, tokens []common.Address) {
	var (
		reads  conc.WaitGroup
		assets []verdict.Asset
	)
	for _, token := range tokens {
		assets = append(assets, verdict.Asset(token))
		held := balance{verdict.Token{Asset: verdict.Asset(token)}, verdict.ERC20, s.wallet}
		l := s.newLocal(plan{prices: prices{base: common.Big0, seen: common.Big0}})
		l.reader = newReader(ctx, s.state, s.newMeter())
		l.reader.fetches = warmFetches
		if db, err := l.before(); err == nil {
			reads.Go(func() {
				defer l.reader.meter.close()
				_, _ = l.ask(ctx, db, []chain.Query{held.query()})
			})
		}
	}
	_, _ = s.state.Tokens(ctx, assets...)
	reads.Wait()
}

// prefetch asks the node, all at once, for the state that the plan's steps will touch.
func (s *simulation) prefetch(ctx context.Context) {
	var reads conc.WaitGroup
	for _, next := range s.plan.steps[:min(len(s.plan.steps), mostPrefetches)] {
		if len(next.Data) > 0 || next.To != nil && s.job.Accounts[*next.To].CodeHash != nil {
			reads.Go(func() { s.state.Prefetch(ctx, s.withNeededGas(next), s.plan.overrides) })
		}
	}
	reads.Wait()
}
