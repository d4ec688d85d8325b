package simulate

import (
	"cmp"
	"context"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"
	"github.com/ethereum/go-ethereum/rlp"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// fee is nil for a Safe transaction or a message, which whoever submits it pays for.
func (s *simulation) fee(ctx context.Context, run *run) (fee *verdict.Fee, err error) {
	p := s.plan.prices
	fee = &verdict.Fee{Token: s.state.Network.NativeToken(), GasPrice: verdict.NewAmount(p.expected), Gas: run.gasUsed}
	limit := verdict.AmountOf(run.gasPeak)
	if s.nodeGas != nil {
		fee.Gas, limit = s.nodeGas.estimate, verdict.AmountOf(s.nodeGas.estimate)
	}
	switch s.subject.Kind {
	case verdict.SafeExecution, verdict.TypedData:
		return nil, nil
	case verdict.UserOp:
		op := s.op()
		limit = op.MaxGas()
		fee.Gas = op.PreVerificationGas.Plus(verdict.AmountOf(run.gasUsed)).Min(limit).Min(verdict.AmountOf(1 << 52)).Big().Uint64()
		if paymaster := op.Paymaster(); paymaster != (common.Address{}) {
			fee.Paymaster = &paymaster
		}
	case verdict.Transaction:
		if s.subject.Gas != nil {
			limit = verdict.AmountOf(*s.subject.Gas)
		}
		if s.state.Network.Stack.BillsGasLimit {
			fee.Gas = limit.Big().Uint64() // used or not
		}
	}
	if s.state.Network.Stack.FeeOracle != (common.Address{}) && s.subject.Kind != verdict.UserOp { // whose bundler bills it as gas
		if fee.L1, err = s.rollupFee(ctx, fee.Gas, limit.Big().Uint64()); err != nil {
			return nil, err
		}
	}
	fee.Total = verdict.AmountOf(fee.Gas).Times(fee.GasPrice).Plus(fee.L1)
	fee.Max = limit.Times(verdict.NewAmount(p.most)).Plus(fee.L1)
	if s.subject.Kind == verdict.Transaction && len(s.subject.BlobHashes) > 0 {
		gas, price := verdict.AmountOf(uint64(len(s.subject.BlobHashes))*params.BlobTxBlobGasPerBlob), verdict.NewAmount(blobPrice(s.state))
		fee.Blobs = new(gas.Times(price))
		fee.Total, fee.Max = fee.Total.Plus(*fee.Blobs), fee.Max.Plus(gas.Times(cmp.Or(s.subject.MaxFeePerBlobGas, &price).Max(price)))
	}
	return fee, nil
}

// overdraft names the likely cause of a failure: calls that pay more than the wallet has.
func (s *simulation) overdraft() *job.Shortfall {
	var needs verdict.Amount
	for _, r := range s.job.Meaning.Readings {
		if r.From == s.wallet && !r.Wraps && !r.Delegate {
			needs = needs.Plus(r.Value)
		}
	}
	if has := verdict.NewAmount(s.sender.Balance); needs.Cmp(has) > 0 && !s.plan.early {
		return &job.Shortfall{Token: s.state.Network.NativeToken(), Has: has, Needs: needs}
	}
	return nil
}

// shortfall checks that the wallet can pay the fee on top of all that leaves.
func (s *simulation) shortfall(ctx context.Context, run *run, fee *verdict.Fee) (*job.Shortfall, error) {
	isUserOp := s.subject.Kind == verdict.UserOp
	if fee == nil || fee.Paymaster != nil || !isUserOp && s.job.Accounts[s.wallet].Kind != verdict.EOA {
		return nil, nil // another pays the fee, as whoever calls a contract does
	}
	due, leaves := fee.Max, verdict.Amount{}.Minus(run.coinChange(s.wallet)).Max(verdict.Amount{})
	if s.subject.Kind == verdict.Transaction {
		leaves = leaves.Max(s.subject.Value) // due up front, whatever comes back
	}
	if isUserOp {
		query := chain.NewQuery(s.op().EntryPoint, "balanceOf(address)", chain.AddressWord(s.wallet))
		answers, err := s.state.Ask(ctx, query)
		if err != nil {
			return nil, err
		}
		deposit, _ := answers[query].Number()
		due = due.Minus(verdict.NewAmount(deposit)).Max(verdict.Amount{})
	}
	has, needs := verdict.NewAmount(s.sender.Balance), leaves.Plus(due)
	if has.Cmp(needs) >= 0 {
		return nil, nil
	}
	return &job.Shortfall{Token: fee.Token, Has: has, Needs: needs}, nil
}

// rollupFee asks an OP Stack chain what it charges beside gas: the L1 data fee
// and the operator fee.
func (s *simulation) rollupFee(ctx context.Context, gasUsed, gasLimit uint64) (verdict.Amount, error) {
	gasPriceOracle := s.state.Network.Stack.FeeOracle
	// A batch is priced as one transaction that holds all its calls.
	fields := []any{s.subject.ChainID, s.sender.Nonce, s.plan.prices.expected, s.plan.prices.most, gasLimit}
	for _, next := range s.plan.steps {
		fields = append(fields, next.To, next.Value.ToInt(), next.Data, next.AccessList)
	}
	encoded, err := rlp.EncodeToBytes(fields)
	if err != nil {
		return verdict.Amount{}, err
	}
	data := chain.NewQuery(gasPriceOracle, "getL1Fee(bytes)", chain.BytesOf(append([]byte{types.DynamicFeeTxType}, encoded...))).WithGas(s.gasCap())
	operator := chain.NewQuery(gasPriceOracle, "getOperatorFee(uint256)", chain.NumberWord(new(big.Int).SetUint64(gasUsed)))
	values, err := s.state.Read(ctx, chain.Reads{Accounts: []common.Address{gasPriceOracle}, Queries: []chain.Query{data, operator}})
	if err != nil {
		return verdict.Amount{}, err
	}
	dataFee, answered := values.Answers[data].Number()
	if !answered && len(values.Accounts[gasPriceOracle].Code) > 0 { // with no oracle, as on a dev node, there is no such fee
		return verdict.Amount{}, errors.New("the chain's gas price oracle does not tell the L1 data fee")
	}
	operatorFee, _ := values.Answers[operator].Number() // an older oracle has none
	return verdict.NewAmount(dataFee.Add(dataFee, operatorFee)), nil
}
