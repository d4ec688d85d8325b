package simulate

import (
	"context"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/consensus/misc/eip1559"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/rlp"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// prices are per unit of gas.
type prices struct {
	base     *big.Int // of the next block
	expected *big.Int // what the sender would pay
	most     *big.Int // what the sender must be able to pay
}

// pricesOf fills in what the request leaves open as a wallet would.
func pricesOf(ctx context.Context, state *chain.State, subject verdict.Subject) (p prices, err error) {
	p.base = nextBaseFee(state)
	if subject.GasPrice != nil {
		p.expected, p.most = subject.GasPrice.Big(), subject.GasPrice.Big()
		if state.Network.Stack == chain.Arbitrum && p.base.Cmp(p.most) < 0 {
			p.expected = p.base // Arbitrum charges the base fee, whatever is bid
		}
		return p, nil
	}
	var tip *big.Int
	if subject.MaxPriorityFeePerGas != nil {
		tip = subject.MaxPriorityFeePerGas.Big()
	} else if tip, err = state.SuggestedTip(ctx); err != nil {
		return p, err
	}
	p.expected = new(big.Int).Add(p.base, tip)
	if p.most = p.expected; subject.MaxFeePerGas != nil {
		p.most = subject.MaxFeePerGas.Big()
	}
	if p.most.Cmp(p.expected) < 0 {
		p.expected = p.most
	}
	if p.expected.BitLen() > 256 {
		return p, errors.New("its gas price is out of range")
	}
	return p, nil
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

func askGas(ctx context.Context, state *chain.State, tx chain.CallArgs, limit *uint64) (*nodeGas, error) {
	var estimate hexutil.Uint64
	tx.Gas = 0
	call := &chain.Call{Method: "eth_estimateGas", Params: []any{tx, state.Param()}, Result: &estimate, Executes: true}
	if err := state.Batch(ctx, call); err != nil {
		return nil, err
	}
	if call.Failed == nil && limit != nil && *limit < uint64(estimate) {
		// An estimate has some slack, so only a run at the limit tells whether it is enough.
		tx.Gas, estimate = hexutil.Uint64(*limit), hexutil.Uint64(*limit)
		call = &chain.Call{Method: "eth_call", Params: []any{tx, state.Param()}, Result: new(hexutil.Bytes), Executes: true}
		if err := state.Batch(ctx, call); err != nil {
			return nil, err
		}
	}
	if call.Failed != nil {
		return &nodeGas{failure: explain(call.Failed.RevertData(), call.Failed.Message)}, nil //nolint:nilerr // the failure is the answer
	}
	return &nodeGas{estimate: uint64(estimate)}, nil
}

func (s *simulation) fee(ctx context.Context, run *run) (*verdict.Fee, error) {
	charged, limit := run.gasUsed, run.gasPeak
	if s.nodeGas != nil {
		charged, limit = s.nodeGas.estimate, s.nodeGas.estimate
	}
	if s.subject.Gas != nil {
		limit = *s.subject.Gas
	}
	fee := &verdict.Fee{Token: s.state.Network.NativeToken(), GasPrice: verdict.NewAmount(s.prices.expected)}
	switch s.state.Network.Stack {
	case chain.Monad:
		charged = limit // used or not
	case chain.Optimism:
		var err error
		if fee.L1, err = s.rollupFee(ctx, charged, limit); err != nil {
			return nil, err
		}
	}
	cost := func(gas uint64, price *big.Int) verdict.Amount {
		return verdict.NewAmount(new(big.Int).Mul(new(big.Int).SetUint64(gas), price)).Plus(fee.L1)
	}
	fee.Gas, fee.Total, fee.Max = charged, cost(charged, s.prices.expected), cost(limit, s.prices.most)
	return fee, nil
}

var gasPriceOracle = common.HexToAddress("0x420000000000000000000000000000000000000F")

// rollupFee asks an OP Stack chain what it charges beside gas: the L1 data fee
// and the operator fee.
func (s *simulation) rollupFee(ctx context.Context, gasUsed, gasLimit uint64) (verdict.Amount, error) {
	nonce := s.sender.Nonce
	if s.subject.Nonce != nil {
		nonce = *s.subject.Nonce
	}
	fields, err := rlp.EncodeToBytes([]any{
		s.subject.ChainID, nonce, s.prices.expected, s.prices.most, gasLimit, s.tx.To, s.tx.Value.ToInt(), []byte(s.tx.Data), s.tx.AccessList,
	})
	if err != nil {
		return verdict.Amount{}, err
	}
	unsigned := append([]byte{types.DynamicFeeTxType}, fields...)
	data := chain.NewQuery(gasPriceOracle, "getL1Fee(bytes)", chain.BytesArgument(unsigned)).WithGas(s.state.Network.GasCap(s.state.Head))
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
