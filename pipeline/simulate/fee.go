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
	sender sender // the wallet's
	plan   plan
	run    *run
}

// estimate returns nil for a Safe transaction or a message, which whoever submits it pays for.
func (e feeEstimator) estimate(ctx context.Context) (*verdict.Fee, error) {
	kind := e.subject.Kind
	if kind == verdict.SafeExecution || kind == verdict.TypedData {
		return nil, nil
	}
	gas, limit := e.gasAndLimit()
	fee := &verdict.Fee{Token: e.state.Network.NativeToken(), GasPrice: verdict.NewAmount(e.plan.prices.expected), Gas: gas}
	if kind == verdict.UserOp {
		if paymaster := e.userOp().Paymaster(); paymaster != (common.Address{}) {
			fee.Paymaster = &paymaster
		}
	}
	rollup, err := e.readRollupFee(ctx)
	if err != nil {
		return nil, err
	}
	fee.L1 = rollup.forGas(verdict.AmountOf(gas))
	fee.Total = verdict.AmountOf(gas).Times(fee.GasPrice).Plus(fee.L1)
	fee.Max = limit.Times(verdict.NewAmount(e.plan.prices.feeCap)).Plus(rollup.forGas(limit))
	if kind == verdict.Transaction && len(e.subject.BlobHashes) > 0 {
		e.addBlobs(fee)
	}
	return fee, nil
}

// gasAndLimit returns the gas that is charged for, and the gas that the payer must be able to pay for.
func (e feeEstimator) gasAndLimit() (uint64, verdict.Amount) {
	if e.subject.Kind == verdict.UserOp {
		// This bound keeps the gas exact as a JSON number.
		const maxGas = 1 << 52
		op := e.userOp()
		gas := op.PreVerificationGas.Plus(verdict.AmountOf(e.run.gasUsed))
		gas = gas.Min(op.MaxGas()).Min(verdict.AmountOf(maxGas))
		return gas.Big().Uint64(), op.MaxGas()
	}
	gas := e.run.gasUsed
	limit := e.run.gasPeak
	for _, l1Gas := range e.plan.l1Gas {
		gas += l1Gas
		limit += l1Gas
	}
	if e.plan.nodeGas != nil {
		gas = e.plan.nodeGas.estimate
		limit = e.plan.nodeGas.estimate
	}
	if e.subject.Kind == verdict.Transaction && e.subject.Gas != nil {
		limit = *e.subject.Gas
	}
	isSentApart := e.subject.OptionsOf(0).Gas != nil
	limit = max(limit, e.limitOfCalls())
	if e.state.Network.Stack.BillsGasLimit && (e.subject.Kind == verdict.Transaction || isSentApart) {
		gas = limit
	}
	return gas, verdict.AmountOf(limit)
}

// limitOfCalls adds up the gas limits that the calls of a batch name. A call that names none counts as what it used.
func (e feeEstimator) limitOfCalls() uint64 {
	// This bound on each limit keeps the sum exact as a JSON number, and is far beyond what any wallet could pay for.
	const maxLimit = 1 << 42
	var sum uint64
	for i, options := range e.subject.CallOptions {
		if options.Gas != nil {
			sum += min(*options.Gas, maxLimit)
			continue
		}
		if i < len(e.run.frames) {
			sum += uint64(e.run.frames[i].GasUsed)
		}
		if i < len(e.plan.l1Gas) {
			sum += e.plan.l1Gas[i]
		}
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
	if fee == nil || fee.Paymaster != nil {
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
