package signer

import (
	"cmp"
	"context"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/verdict"
)

// lookups are what the node is asked, in one request, to complete a transaction.
type lookups struct {
	minedCount, pendingCount *jsonrpc.Call
	head, tip, gasPrice      *jsonrpc.Call
	estimate                 *jsonrpc.Call
}

// fill completes a transaction. It changes nothing that the agent has given. The caller must have the queue's turn.
func (c *caller) fill(ctx context.Context, q *queue, args txArgs) (*types.Transaction, error) {
	node, err := c.lookUp(ctx, args)
	if err != nil {
		return nil, err
	}
	var minedCount, pendingCount hexutil.Uint64
	if err := cmp.Or(resultOf(node.minedCount, &minedCount), resultOf(node.pendingCount, &pendingCount)); err != nil {
		return nil, err
	}
	if args.Nonce == nil {
		args.Nonce = new(hexutil.Uint64(q.nextNonce(uint64(max(minedCount, pendingCount)))))
	}
	if args.Gas == nil {
		gas, err := c.estimateGas(ctx, args, node.estimate, *args.Nonce > minedCount)
		if err != nil {
			return nil, err
		}
		args.Gas = new(hexutil.Uint64(withGasToSpare(gas)))
	}
	if args.lacksFees() {
		if err := args.fillFees(node); err != nil {
			return nil, err
		}
	}
	return args.transaction(c.chainID), nil
}

func (c *caller) lookUp(ctx context.Context, args txArgs) (lookups, error) {
	// An estimate with a fee would fail for a balance that only the final gas limit has to cover.
	withoutFees := txArgs{
		From: args.From, To: args.To, Value: args.Value, Data: args.Data,
		AccessList: args.AccessList, AuthorizationList: args.AuthorizationList,
	}
	node := lookups{
		minedCount:   newCall("eth_getTransactionCount", args.From, "latest"),
		pendingCount: newCall("eth_getTransactionCount", args.From, "pending"),
		head:         newCall("eth_getBlockByNumber", "latest", false),
		tip:          newCall("eth_maxPriorityFeePerGas"),
		gasPrice:     newCall("eth_gasPrice"),
		estimate:     newCall("eth_estimateGas", withoutFees, "latest"),
	}
	calls := []*jsonrpc.Call{node.minedCount, node.pendingCount}
	if args.lacksFees() {
		calls = append(calls, node.head, node.tip, node.gasPrice)
	}
	if args.Gas == nil {
		calls = append(calls, node.estimate)
	}
	return node, c.gate.batch(ctx, calls...)
}

// estimateGas returns the node's estimate, or its error. The node cannot see a transaction that
// waits for its block, such as the approval before a swap. So if there is one, the daemon is asked too.
func (c *caller) estimateGas(ctx context.Context, args txArgs, estimate *jsonrpc.Call, followsPending bool) (uint64, error) {
	var gas hexutil.Uint64
	err := resultOf(estimate, &gas)
	if !followsPending || uint64(gas) == params.TxGas {
		return uint64(gas), err
	}
	used, ran := c.gasAfterPending(ctx, args)
	if !ran {
		return uint64(gas), err
	}
	// What is charged leaves out refunds, which can be a fifth of what the run needs.
	return max(uint64(gas), used+used/4), nil
}

// gasAfterPending returns the gas of a dry run on top of the wallet's pending transactions.
// Nothing is signed on this answer, so it needs no proof.
func (c *caller) gasAfterPending(ctx context.Context, args txArgs) (gas uint64, ran bool) {
	args.ChainID = (*hexutil.Big)(new(big.Int).SetUint64(c.chainID))
	body, err := json.Marshal(struct {
		txArgs
		DryRun bool `json:"dryRun"`
	}{txArgs: args, DryRun: true})
	if err != nil {
		return 0, false
	}
	daemon := client.Conn{URL: c.URL, Token: c.token, HTTP: c.http}
	answer, err := daemon.Check(ctx, body)
	var v verdict.Verdict
	if err != nil || json.Unmarshal(answer, &v) != nil || v.Effects.Fee == nil || v.Effects.Revert != "" {
		return 0, false
	}
	return v.Effects.Fee.Gas, true
}

// withGasToSpare adds a quarter, since the state moves on before a transaction is mined. A plain payment runs no code, and needs none.
func withGasToSpare(estimate uint64) uint64 {
	if estimate == params.TxGas {
		return estimate
	}
	gas := estimate + estimate/4
	if estimate <= params.MaxTxGas {
		// Ethereum refuses a transaction that names more.
		return min(gas, params.MaxTxGas)
	}
	return gas
}

func (args txArgs) lacksFees() bool {
	return args.GasPrice == nil && (args.MaxFeePerGas == nil || args.MaxPriorityFeePerGas == nil)
}

// fillFees offers the node's tip and twice the base fee, which outlasts five full blocks.
func (args *txArgs) fillFees(node lookups) error {
	var head struct {
		BaseFee *hexutil.Big `json:"baseFeePerGas"`
	}
	var gasPrice, suggestedTip hexutil.Big
	if err := cmp.Or(resultOf(node.head, &head), resultOf(node.gasPrice, &gasPrice)); err != nil {
		return err
	}
	needsDynamicFee := args.MaxFeePerGas != nil || args.MaxPriorityFeePerGas != nil || len(args.AuthorizationList) > 0
	if head.BaseFee == nil && (needsDynamicFee || args.hasType(types.DynamicFeeTxType)) {
		return invalid("this chain has no base fee, so a transaction can only have a gasPrice")
	}
	if head.BaseFee == nil || args.hasType(types.LegacyTxType) || args.hasType(types.AccessListTxType) {
		args.GasPrice = &gasPrice
		return nil
	}

	if args.MaxPriorityFeePerGas == nil {
		if err := resultOf(node.tip, &suggestedTip); err != nil {
			return err
		}
		args.MaxPriorityFeePerGas = &suggestedTip
		if args.MaxFeePerGas != nil && args.MaxFeePerGas.ToInt().Cmp(suggestedTip.ToInt()) < 0 {
			args.MaxPriorityFeePerGas = args.MaxFeePerGas
		}
	}
	if args.MaxFeePerGas == nil {
		feeCap := new(big.Int).Lsh(head.BaseFee.ToInt(), 1)
		feeCap.Add(feeCap, args.MaxPriorityFeePerGas.ToInt())
		if feeCap.BitLen() > 256 {
			return errors.New("the fee is out of range")
		}
		args.MaxFeePerGas = (*hexutil.Big)(feeCap)
	}
	return nil
}
