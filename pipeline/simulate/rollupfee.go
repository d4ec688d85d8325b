package simulate

import (
	"cmp"
	"context"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/rlp"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// An OP Stack chain charges an L1 data fee and an operator fee beside gas. What its oracle is asked about them does not
// depend on the run, so that the answers come in the same round trip as the state.

const operatorFeeFunction = "getOperatorFee(uint256)"

// operatorFeeGas is the gas for which the operator fee is asked. The oracle's scalar is in millionths, so this loses nothing to rounding.
const operatorFeeGas = 1_000_000

// These stand in for the fields that a wallet has yet to fill in. They are as long as real ones get, and do not compress.
var (
	usualNonce    = uint64(0x1b2c3d)
	usualGasLimit = uint64(0x4e5f60)
	usualTip      = verdict.AmountOf(0x718293a4)
	usualFeeCap   = verdict.AmountOf(0xb5c6d7e8)
)

// paysRollupFee is false for a user operation too, because its bundler bills a rollup's fee as gas.
func (f *facts) paysRollupFee() bool {
	isRollup := f.state.Network.Stack.FeeOracle != common.Address{}
	return isRollup && (f.subject.Kind == verdict.Transaction || f.subject.Kind == verdict.Batch)
}

// rollupFeeQueries are the questions to the oracle.
type rollupFeeQueries struct {
	oracle common.Address
	data   chain.Query
	// The operator fee is a constant plus a price for gas, so its values for no gas and for operatorFeeGas give all others.
	operatorBase, operatorWithGas chain.Query
}

func (f *facts) rollupFeeQueries() rollupFeeQueries {
	oracle := f.state.Network.Stack.FeeOracle
	operatorFee := func(gas int64) chain.Query {
		return chain.NewQuery(oracle, operatorFeeFunction, chain.NumberWord(big.NewInt(gas)))
	}
	return rollupFeeQueries{
		oracle:          oracle,
		data:            chain.NewQuery(oracle, "getL1Fee(bytes)", chain.BytesOf(unsignedTransaction(f.subject))).WithGas(f.gasCap()),
		operatorBase:    operatorFee(0),
		operatorWithGas: operatorFee(operatorFeeGas),
	}
}

func (q rollupFeeQueries) reads() chain.Reads {
	return chain.Reads{Accounts: []common.Address{q.oracle}, Queries: []chain.Query{q.data, q.operatorBase, q.operatorWithGas}}
}

// rollupFee is what a rollup charges beside gas.
type rollupFee struct {
	// fixed is the L1 data fee and the operator's constant.
	fixed verdict.Amount
	// price is what the operator asks for operatorFeeGas.
	price verdict.Amount
}

func (r rollupFee) forGas(gas verdict.Amount) verdict.Amount {
	return r.fixed.Plus(r.price.Times(gas).Share(1, operatorFeeGas))
}

// readRollupFee returns the zero value where there is no such fee.
func (f *facts) readRollupFee(ctx context.Context) (rollupFee, error) {
	if !f.paysRollupFee() {
		return rollupFee{}, nil
	}
	queries := f.rollupFeeQueries()
	values, err := f.state.Read(ctx, queries.reads())
	// A dev node has no oracle.
	if err != nil || len(values.Accounts[queries.oracle].Code) == 0 {
		return rollupFee{}, err
	}
	dataFee, hasDataFee := values.Answers[queries.data].Number()
	if !hasDataFee {
		return rollupFee{}, errors.New("the chain's gas price oracle does not tell the L1 data fee")
	}
	base, hasBase := values.Answers[queries.operatorBase].Number()
	withGas, hasWithGas := values.Answers[queries.operatorWithGas].Number()
	if !hasBase || !hasWithGas {
		return rollupFee{fixed: verdict.NewAmount(dataFee)}, f.requireNoOperatorFee(ctx, queries.oracle)
	}
	return rollupFee{
		fixed: verdict.NewAmount(dataFee).Plus(verdict.NewAmount(base)),
		price: atLeastZero(verdict.NewAmount(withGas).Minus(verdict.NewAmount(base))),
	}, nil
}

// requireNoOperatorFee fails unless the oracle is older than that fee. A failed call cannot show that, so this goes by the code.
func (f *facts) requireNoOperatorFee(ctx context.Context, oracle common.Address) error {
	hasFee, err := f.state.HasFunction(ctx, oracle, operatorFeeFunction)
	if hasFee {
		return errors.New("the chain's gas price oracle does not tell the operator fee")
	}
	return err
}

// unsignedTransaction returns the bytes whose L1 data fee is asked for. A batch is priced as one transaction that holds all its calls.
func unsignedTransaction(subject verdict.Subject) []byte {
	tx := cmp.Or(subject.Tx, new(verdict.Tx))
	fields := []any{
		subject.ChainID,
		cmp.Or(tx.Nonce, &usualNonce),
		cmp.Or(tx.MaxPriorityFeePerGas, tx.GasPrice, &usualTip).Big(),
		cmp.Or(tx.MaxFeePerGas, tx.GasPrice, &usualFeeCap).Big(),
		cmp.Or(tx.Gas, &usualGasLimit),
	}
	for _, call := range request.Calls(subject) {
		fields = append(fields, call.To, call.Value.Big(), call.Data, tx.AccessList)
	}
	// Only a negative number could not be encoded, and the parser takes none.
	encoded, _ := rlp.EncodeToBytes(fields)
	return append([]byte{types.DynamicFeeTxType}, encoded...)
}
