package simulate

import (
	"bytes"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/sourcegraph/conc"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// maxPrefetches bounds the steps whose state is fetched ahead.
	maxPrefetches = 8
	// maxLikelyTokens bounds the contracts that are taken for tokens before a run has shown which are.
	maxLikelyTokens = 16
	// maxIdentified bounds the addresses that are identified before decoding has shown which matter.
	maxIdentified = 4
)

// lastPrecompile is the highest address that is read with every contract call. A hint leaves precompiles out.
const lastPrecompile = 0x0a

// Warm fetches what decoding and running a request are likely to read, in the same round trip as
// the reads that verify needs. It only saves time, and so reports no failure.
func Warm(ctx context.Context, state *chain.State, j *job.Job, hint chain.Hint, needed chain.Reads) {
	if j.Wallet() == nil || j.Mined() != nil || j.Overtaken {
		return
	}
	f := &facts{job: j, subject: j.Subject, wallet: *j.Wallet(), state: state}
	var fees conc.WaitGroup
	defer fees.Wait()
	if j.Form().Calls != nil && !state.HasTip() {
		fees.Go(func() { _, _ = state.SuggestedTip(ctx) })
	}
	if f.needsNodeGas() && len(j.Subject.AuthorizationList) == 0 {
		fees.Go(func() { _, _ = state.EstimateGas(ctx, f.transactionStep().CallArgs, nil) })
	}
	reads := needed.And(hint.Reads()).And(f.namedReads())
	if f.paysRollupFee() {
		reads = reads.And(f.rollupFeeQueries().reads())
	}
	// Requests of one kind mostly read the same, so only the first on a block looks further.
	kind := j.CallKind()
	isFirst := false
	state.Once(ctx, kind[:], func() bool {
		isFirst = true
		if state.ReadsInBulk() {
			reads = reads.And(f.furtherReads(ctx, hint))
		}
		state.Warm(ctx, reads)
		return true
	})
	if !isFirst {
		state.Warm(ctx, reads)
	}
}

// namedReads returns the accounts that the request's calls name, and the nonce of whom it plainly pays.
func (f *facts) namedReads() chain.Reads {
	reads := chain.Reads{Accounts: f.job.NamedAddresses()}
	calls := request.Calls(f.subject)
	if len(calls) != 1 || calls[0].To == nil {
		return reads
	}
	if len(calls[0].Data) == 0 {
		reads.Nonces = []common.Address{*calls[0].To}
	} else if arguments, isTransfer := bytes.CutPrefix(calls[0].Data, transferSelector); isTransfer {
		reads.Nonces = []common.Address{chain.Answer(arguments).Address()}
	}
	return reads
}

// furtherReads returns the footprint of the request's kind. That is enough if it has the same contracts as before.
func (f *facts) furtherReads(ctx context.Context, hint chain.Hint) chain.Reads {
	earlier := f.state.TakeFootprint()
	isNewContract := func(address common.Address) bool {
		return f.mayHaveCode(address) && !slices.Contains(earlier.Accounts, address)
	}
	if earlier.Len() > 0 && !slices.ContainsFunc(slices.Concat(hint.Accounts, f.job.NamedAddresses()), isNewContract) {
		return earlier
	}
	return earlier.And(f.likelyReads(ctx, hint))
}

// mayHaveCode is false for an address that had none when it was last seen.
func (f *facts) mayHaveCode(address common.Address) bool {
	code, wasSeen := f.state.LastCode(address)
	return len(code.Bytes) > 0 || !wasSeen
}

// likelyReads returns what is read about the contracts that the request and its hint name, before and after the run.
// Much of it is never used, so it is only worth asking for in bulk.
func (f *facts) likelyReads(ctx context.Context, hint chain.Hint) chain.Reads {
	network := f.state.Network
	var reads chain.Reads
	if wrapped := network.WrappedCoin(); wrapped != verdict.Native {
		reads.Queries = append(reads.Queries, erc20Balance(verdict.Token{Asset: wrapped}, f.wallet).query())
	}
	if !slices.ContainsFunc(request.Calls(f.subject), func(call verdict.BatchCall) bool { return len(call.Data) > 0 }) {
		return reads
	}
	reads.Accounts = []common.Address{chain.QuerySender, chain.Permit2}
	for address := range byte(lastPrecompile + 1) {
		reads.Accounts = append(reads.Accounts, common.BytesToAddress([]byte{address}))
	}
	named := f.job.NamedAddresses()
	for _, address := range named[:min(len(named), maxIdentified)] {
		if address != f.wallet && f.mayHaveCode(address) {
			reads = reads.And(chain.IdentityReads(address))
			reads.Queries = append(reads.Queries, f.state.PriceQueries(verdict.Asset(address))...)
		}
	}
	tokens := likelyTokens(hint)
	for _, token := range tokens {
		reads.Queries = append(reads.Queries, f.state.TokenQueries(verdict.Asset(token))...)
		reads.Queries = append(reads.Queries, f.state.ShareQueries(verdict.Asset(token))...)
	}
	reads.Queries = append(reads.Queries, f.exposureQueries(tokens)...)
	return reads.And(f.balanceReads(ctx, hint))
}

// likelyTokens returns the contracts whose storage is used.
func likelyTokens(hint chain.Hint) []common.Address {
	var contracts []common.Address
	for slot := range hint.Slots {
		contracts = append(contracts, slot.Address)
	}
	contracts = distinct(contracts)
	return contracts[:min(len(contracts), maxLikelyTokens)]
}

// exposureQueries ask what the called contract is allowed, as is done for one that nothing describes.
func (f *facts) exposureQueries(tokens []common.Address) []chain.Query {
	calls := request.Calls(f.subject)
	if len(calls) == 0 {
		return nil
	}
	last := calls[len(calls)-1]
	if last.To == nil || f.state.Network.Canonical(*last.To).Name != "" {
		return nil
	}
	var queries []chain.Query
	for _, right := range rightsOver(append(listedTokens(f.state.Network), tokens...), *last.To) {
		queries = append(queries, chain.RightQuery(f.wallet, right))
	}
	return queries
}

// balanceReads returns the state behind the wallet's balance in each contract, for which the run will ask.
func (f *facts) balanceReads(ctx context.Context, hint chain.Hint) chain.Reads {
	var queries []chain.Query
	for _, contract := range distinct(slices.Concat(hint.Accounts, f.job.NamedAddresses())) {
		queries = append(queries, erc20Balance(tokenAt(contract), f.wallet).query())
	}
	meter := newMeter(f)
	defer meter.close()
	empty := plan{prices: prices{base: common.Big0, shown: common.Big0}}
	return newLocal(f, meter, empty, f.nextBlock(empty)).scoutQueries(ctx, queries, hint.Slots)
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
