package simulate

import (
	"cmp"
	"context"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/consensus/misc/eip1559"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"
	"github.com/ethereum/go-ethereum/rlp"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

// prices are per unit of gas.
type prices struct {
	base     *big.Int // of the next block
	market   *big.Int // the base fee and the usual tip
	tip      *big.Int // what the sender offers on top of the base fee
	expected *big.Int // what the sender would pay
	most     *big.Int // what the sender must be able to pay
	seen     *big.Int // what contracts are shown
}

// pricesOf fills in what the request leaves open as a wallet would. A price
// below the base fee counts as the base fee, since the transaction has to be
// bumped to at least that, and its digest would stay the same.
func pricesOf(ctx context.Context, state *chain.State, subject verdict.Subject) (prices, error) {
	suggested, err := state.SuggestedTip(ctx)
	if err != nil {
		return prices{}, err
	}
	base, tip := verdict.NewAmount(nextBaseFee(state)), verdict.NewAmount(suggested)
	market := base.Plus(tip)
	var most *verdict.Amount
	switch {
	case subject.Kind == verdict.UserOp:
		tip, most = subject.UserOperation.MaxPriorityFeePerGas, &subject.UserOperation.MaxFeePerGas
	case subject.Kind != verdict.Transaction:
	case subject.GasPrice != nil:
		tip, most = *subject.GasPrice, subject.GasPrice
	default:
		tip, most = *cmp.Or(subject.MaxPriorityFeePerGas, &tip), subject.MaxFeePerGas
	}
	if most == nil {
		most = new(base.Plus(tip))
	}
	ceiling := most.Max(base)
	expected := base.Plus(tip).Min(ceiling)
	if state.Network.Stack == chain.Arbitrum && subject.Kind != verdict.UserOp {
		expected = base // whatever is bid
	}
	seen := expected
	if subject.Kind == verdict.SafeExecution {
		// A refund in the coin is capped by the executor's price, which the executor chooses.
		seen = seen.Max(subject.SafeTx.GasPrice.Min(verdict.NewAmount(new(big.Int).Lsh(common.Big1, 128))))
	}
	if seen.Big().BitLen() > 200 {
		return prices{}, errors.New("its gas price is out of range")
	}
	return prices{base.Big(), market.Big(), expected.Minus(base).Big(), expected.Big(), ceiling.Big(), seen.Big()}, nil
}

// nextBaseFee is exact on Ethereum. Other chains adjust by rules of their own,
// and so slowly that the head's is close.
func nextBaseFee(state *chain.State) *big.Int {
	head := state.Head
	switch {
	case head.BaseFee == nil:
		return new(big.Int)
	case state.Network.Stack != chain.Ethereum:
		return head.BaseFee.ToInt()
	}
	return eip1559.CalcBaseFee(state.Network.Rules(head), &types.Header{
		Number: new(big.Int).SetUint64(uint64(head.Number)), BaseFee: head.BaseFee.ToInt(),
		GasLimit: uint64(head.GasLimit), GasUsed: uint64(head.GasUsed),
	})
}

// nodeGas is the node's own count, on chains whose gas differs from Ethereum's:
// Monad prices instructions differently, and Arbitrum bills L1 data as gas.
type nodeGas struct {
	estimate uint64
	failure  string // why the node says that the transaction fails
}

func askGas(ctx context.Context, state *chain.State, p plan, limit *uint64) (*nodeGas, error) {
	var estimate hexutil.Uint64
	tx := p.steps[0].CallArgs
	ask := func(method string, gas uint64, result any) (*chain.Call, error) {
		tx.Gas = hexutil.Uint64(gas)
		call := &chain.Call{Method: method, Params: []any{tx, state.Param()}, Result: result, Executes: true}
		if len(p.overrides) > 0 {
			call.Params = append(call.Params, p.overrides)
		}
		return call, state.Batch(ctx, call)
	}
	call, err := ask("eth_estimateGas", 0, &estimate)
	if err == nil && call.Failed == nil && limit != nil && *limit < uint64(estimate) {
		// An estimate has some slack, so only a run at the limit tells whether it is enough.
		estimate = hexutil.Uint64(*limit)
		call, err = ask("eth_call", *limit, new(hexutil.Bytes))
	}
	gas := &nodeGas{estimate: uint64(estimate)}
	if call.Failed != nil {
		gas.failure = explain(call.Failed.RevertData(), call.Failed.Message)
	}
	return gas, err
}

// fee is nil for a Safe transaction, whose executor pays.
func (s *simulation) fee(ctx context.Context, run *run) (fee *verdict.Fee, err error) {
	p := s.plan.prices
	fee = &verdict.Fee{Token: s.state.Network.NativeToken(), GasPrice: verdict.NewAmount(p.expected), Gas: run.gasUsed}
	limit := verdict.AmountOf(run.gasPeak)
	if s.nodeGas != nil {
		fee.Gas, limit = s.nodeGas.estimate, verdict.AmountOf(s.nodeGas.estimate)
	}
	switch s.subject.Kind {
	case verdict.SafeExecution:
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
		if s.state.Network.Stack == chain.Monad {
			fee.Gas = limit.Big().Uint64() // used or not
		}
	}
	if s.state.Network.Stack == chain.Optimism && s.subject.Kind != verdict.UserOp { // whose bundler bills it as gas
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
func (s *simulation) overdraft() *pipeline.Shortfall {
	var needs verdict.Amount
	for _, r := range s.job.Meaning.Readings {
		if r.From == s.wallet && !r.Wraps && !r.Delegate {
			needs = needs.Plus(r.Value)
		}
	}
	if has := verdict.NewAmount(s.sender.Balance); needs.Cmp(has) > 0 && !s.plan.early {
		return &pipeline.Shortfall{Token: s.state.Network.NativeToken(), Has: has, Needs: needs}
	}
	return nil
}

// shortfall checks that the wallet can pay the fee on top of all that leaves.
func (s *simulation) shortfall(ctx context.Context, run *run, fee *verdict.Fee) (*pipeline.Shortfall, error) {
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
	return &pipeline.Shortfall{Token: fee.Token, Has: has, Needs: needs}, nil
}

var gasPriceOracle = common.HexToAddress("0x420000000000000000000000000000000000000F")

// rollupFee asks an OP Stack chain what it charges beside gas: the L1 data fee
// and the operator fee.
func (s *simulation) rollupFee(ctx context.Context, gasUsed, gasLimit uint64) (verdict.Amount, error) {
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
