package simulate

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// feeEstimator works out what a run would cost, and whether the wallet can pay for it.
type feeEstimator struct {
	*facts
	meter  *meter
	sender sender // the wallet's
	plan   plan
	run    *run
}

// gasCount is the gas of a whole request.
type gasCount struct {
	// charged is what the payer is expected to be charged for.
	charged uint64
	// limit is what the payer must be able to pay for.
	limit verdict.Amount
	// unknown is what the wallet may sign beyond that, for calls that the node could not estimate.
	unknown uint64
}

// estimate returns the fee, and what the wallet lacks to pay it.
// A Safe transaction or a message has no fee, since whoever submits it pays.
func (e feeEstimator) estimate(ctx context.Context) (*verdict.Fee, *job.Shortfall, error) {
	kind := e.subject.Kind
	if kind == verdict.SafeExecution || kind == verdict.TypedData {
		return nil, nil, nil
	}
	gas, err := e.countGas(ctx)
	if err != nil {
		return nil, nil, err
	}
	fee := &verdict.Fee{Token: e.state.Network.NativeToken(), GasPrice: verdict.NewAmount(e.plan.prices.expected), Gas: gas.charged}
	if kind == verdict.UserOp {
		if paymaster := e.userOp().Paymaster(); paymaster != (common.Address{}) {
			fee.Paymaster = &paymaster
		}
	}
	rollup, err := e.readRollupFee(ctx)
	if err != nil {
		return nil, nil, err
	}
	mostFor := func(limit verdict.Amount) verdict.Amount {
		return limit.Times(verdict.NewAmount(e.plan.prices.feeCap)).Plus(rollup.forGas(limit))
	}
	fee.L1 = rollup.forGas(verdict.AmountOf(gas.charged))
	fee.Total = verdict.AmountOf(gas.charged).Times(fee.GasPrice).Plus(fee.L1)
	fee.Max = mostFor(gas.limit)
	if kind == verdict.Transaction && len(e.subject.BlobHashes) > 0 {
		e.addBlobs(fee)
	}
	shortfall, err := e.shortfall(ctx, fee)

	// The budget must cover gas that is not known, but the wallet need not hold the coin for it.
	forUnknown := mostFor(gas.limit.Plus(verdict.AmountOf(gas.unknown))).Minus(mostFor(gas.limit))
	fee.Max = fee.Max.Plus(forUnknown)
	return fee, shortfall, err
}

func (e feeEstimator) countGas(ctx context.Context) (gasCount, error) {
	if e.subject.Kind == verdict.UserOp {
		return e.countOperationGas(), nil
	}
	toEstimate, err := e.callsToEstimate(ctx)
	if err != nil {
		return gasCount{}, err
	}
	toEstimateAtHead, err := e.callsToEstimateAtHead(ctx)
	if err != nil {
		return gasCount{}, err
	}
	estimates, err := e.askEstimates(ctx, toEstimate, toEstimateAtHead)
	if err != nil {
		return gasCount{}, err
	}
	charged, peak := e.gasOfRun()
	limit := max(peak, e.limitOfCalls(estimates))
	if e.subject.Kind == verdict.Transaction && e.subject.Gas != nil {
		limit = *e.subject.Gas
	}
	if e.state.Network.Stack.BillsGasLimit {
		charged = limit
	}
	count := gasCount{charged: charged, limit: verdict.AmountOf(limit)}
	for _, index := range toEstimate {
		if _, isEstimated := estimates.inTurn[index]; !isEstimated {
			count.unknown += e.gasCap() - min(e.gasCap(), e.run.frames[index].gasPeak)
		}
	}
	return count, nil
}

func (e feeEstimator) countOperationGas() gasCount {
	// This bound keeps the gas exact as a JSON number.
	const maxGas = 1 << 52
	op := e.userOp()
	gas := op.PreVerificationGas.Plus(verdict.AmountOf(e.run.gasUsed))
	gas = gas.Min(op.MaxGas()).Min(verdict.AmountOf(maxGas))
	return gasCount{charged: gas.Big().Uint64(), limit: op.MaxGas()}
}

// gasOfRun returns the gas after refunds and before them, as the chain counts it.
func (e feeEstimator) gasOfRun() (used, peak uint64) {
	if e.plan.nodeGas != nil {
		return e.plan.nodeGas.estimate, e.plan.nodeGas.estimate
	}
	used = e.run.gasUsed
	peak = e.run.gasPeak
	for _, l1Gas := range e.plan.l1Gas {
		used += l1Gas
		peak += l1Gas
	}
	return used, peak
}

// limitOfCalls adds up the gas limits that the calls name.
// A call whose limit is open counts at least as the node's estimate, or as its gas before refunds.
func (e feeEstimator) limitOfCalls(estimates gasEstimates) uint64 {
	if e.plan.nodeGas != nil {
		return max(e.plan.nodeGas.estimate, estimates.highest(0))
	}
	// This bound on each limit keeps the sum exact as a JSON number, and is far beyond what any wallet could pay for.
	const maxLimit = 1 << 42
	var sum uint64
	for i, top := range e.run.frames {
		var named uint64
		if limit := e.namedGas(i); limit != nil {
			named = *limit
		}
		if !e.isGasOpen(i) {
			sum += min(named, maxLimit)
			continue
		}
		used := top.gasPeak
		if i < len(e.plan.l1Gas) {
			used += e.plan.l1Gas[i]
		}
		sum += min(max(named, used, estimates.highest(i)), maxLimit)
	}
	return sum
}

func (e feeEstimator) addBlobs(fee *verdict.Fee) {
	gas := verdict.AmountOf(uint64(len(e.subject.BlobHashes)) * params.BlobTxBlobGasPerBlob)
	price := verdict.NewAmount(blobPrice(e.state))
	priceCap := price
	if e.subject.MaxFeePerBlobGas != nil {
		priceCap = e.subject.MaxFeePerBlobGas.Max(price)
	}
	cost := gas.Times(price)
	fee.Blobs = &cost
	fee.Total = fee.Total.Plus(cost)
	fee.Max = fee.Max.Plus(gas.Times(priceCap))
}

// shortfall checks that the wallet can pay the fee on top of all that leaves.
func (e feeEstimator) shortfall(ctx context.Context, fee *verdict.Fee) (*job.Shortfall, error) {
	if !e.walletPays(fee) {
		return nil, nil
	}
	leaves := atLeastZero(e.run.coinChange(e.wallet).Neg())
	if e.subject.Kind == verdict.Transaction {
		// The value is due up front, whatever comes back.
		leaves = leaves.Max(e.subject.Value)
	}
	due := fee.Max
	if e.subject.Kind == verdict.UserOp {
		deposit, err := e.entryPointDeposit(ctx)
		if err != nil {
			return nil, err
		}
		due = atLeastZero(due.Minus(deposit))
	}
	has := verdict.NewAmount(e.sender.Balance)
	needs := leaves.Plus(due)
	if has.Cmp(needs) >= 0 {
		return nil, nil
	}
	return &job.Shortfall{Token: fee.Token, Has: has, Needs: needs}, nil
}

// walletPays is false where another pays the fee: a paymaster, or whoever calls a wallet that is a contract.
func (e feeEstimator) walletPays(fee *verdict.Fee) bool {
	if fee.Paymaster != nil {
		return false
	}
	return e.subject.Kind == verdict.UserOp || e.job.Accounts[e.wallet].Kind == verdict.EOA
}

// entryPointDeposit returns what the wallet has paid in to the EntryPoint, which takes its fees from there first.
func (e feeEstimator) entryPointDeposit(ctx context.Context) (verdict.Amount, error) {
	query := chain.NewQuery(e.userOp().EntryPoint, "balanceOf(address)", chain.AddressWord(e.wallet))
	answers, err := e.state.Ask(ctx, query)
	if err != nil {
		return verdict.Amount{}, err
	}
	deposit, _ := answers[query].Number()
	return verdict.NewAmount(deposit), nil
}
