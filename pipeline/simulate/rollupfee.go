package simulate

import (
	"cmp"
	"context"
	"errors"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rlp"

	"github.com/clearwatch/clearwatch/internal/chain"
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
	data   []chain.Query // one for each transaction
	// The operator fee is a constant plus a price for gas, so its values for no gas and for operatorFeeGas give all others.
	operatorBase, operatorWithGas chain.Query
}

func (f *facts) rollupFeeQueries() rollupFeeQueries {
	oracle := f.state.Network.Stack.FeeOracle
	operatorFee := func(gas int64) chain.Query {
		return chain.NewQuery(oracle, operatorFeeFunction, chain.NumberWord(big.NewInt(gas)))
	}
	var data []chain.Query
	for _, encoded := range unsignedTransactions(f.subject) {
		data = append(data, chain.NewQuery(oracle, "getL1Fee(bytes)", chain.BytesOf(encoded)).WithGas(f.gasCap()))
	}
	return rollupFeeQueries{
		oracle:          oracle,
		data:            data,
		operatorBase:    operatorFee(0),
		operatorWithGas: operatorFee(operatorFeeGas),
	}
}

func (q rollupFeeQueries) reads() chain.Reads {
	queries := append([]chain.Query{q.operatorBase, q.operatorWithGas}, q.data...)
	return chain.Reads{Accounts: []common.Address{q.oracle}, Queries: queries}
}

// rollupFee is what a rollup charges beside gas.
type rollupFee struct {
	// fixed is the L1 data fee and the operator's constant, over all of the request's transactions.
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
	var dataFees verdict.Amount
	for _, query := range queries.data {
		dataFee, hasDataFee := values.Answers[query].Number()
		if !hasDataFee {
			return rollupFee{}, errors.New("the chain's gas price oracle does not tell the L1 data fee")
		}
		dataFees = dataFees.Plus(verdict.NewAmount(dataFee))
	}
	base, hasBase := values.Answers[queries.operatorBase].Number()
	withGas, hasWithGas := values.Answers[queries.operatorWithGas].Number()
	if !hasBase || !hasWithGas {
		return rollupFee{fixed: dataFees}, f.requireNoOperatorFee(ctx, queries.oracle)
	}
	transactions := verdict.AmountOf(uint64(len(queries.data)))
	return rollupFee{
		fixed: dataFees.Plus(verdict.NewAmount(base).Times(transactions)),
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

// unsignedTransactions returns the bytes whose L1 data fee is asked for. Each call of a batch is priced as a transaction
// of its own, since a key may send it so, and then pays for each one's signature and gains nothing from compressing them together.
func unsignedTransactions(subject verdict.Subject) [][]byte {
	if subject.Kind == verdict.Transaction {
		return [][]byte{unsignedTransaction(subject.ChainID, subject.Tx)}
	}
	var encoded [][]byte
	for i, call := range subject.Calls {
		options := subject.OptionsOf(i)
		encoded = append(encoded, unsignedTransaction(subject.ChainID, &verdict.Tx{
			BatchCall: call, Nonce: options.Nonce, Gas: options.Gas,
			MaxFeePerGas: options.MaxFeePerGas, MaxPriorityFeePerGas: options.MaxPriorityFeePerGas,
		}))
	}
	return encoded
}

func unsignedTransaction(chainID uint64, tx *verdict.Tx) []byte {
	fields := []any{
		chainID,
		cmp.Or(tx.Nonce, &usualNonce),
		cmp.Or(tx.MaxPriorityFeePerGas, tx.GasPrice, &usualTip).Big(),
		cmp.Or(tx.MaxFeePerGas, tx.GasPrice, &usualFeeCap).Big(),
		cmp.Or(tx.Gas, &usualGasLimit),
		tx.To, tx.Value.Big(), tx.Data, tx.AccessList,
	}
	if len(tx.AuthorizationList) > 0 {
		fields = append(fields, authorizationsToPrice(tx.AuthorizationList))
	}
	// Only a negative number could not be encoded, and the parser takes none.
	encoded, _ := rlp.EncodeToBytes(fields)
	return append([]byte{types.DynamicFeeTxType}, encoded...)
}

// authorizationsToPrice puts hashes in the place of the signatures. They compress no better,
// and the node gets no signature that it could submit.
func authorizationsToPrice(authorizations []verdict.Authorization) []types.SetCodeAuthorization {
	var priced []types.SetCodeAuthorization
	var filler common.Hash
	for _, authorization := range authorizations {
		r := crypto.Keccak256Hash(filler[:])
		filler = crypto.Keccak256Hash(r[:])
		authorization.Signature = slices.Concat(r[:], filler[:], []byte{1})
		priced = append(priced, authorization.SetCode())
	}
	return priced
}
