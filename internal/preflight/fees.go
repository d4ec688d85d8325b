package preflight

import (
	"cmp"
	"context"
	"math/big"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// ampleGas stands in for an estimate. It lets a transfer that fails get far enough to show why.
const ampleGas = 200_000

// fill fixes what a wallet would otherwise choose after the verdict: the nonce, the gas and the fees.
func (p Previewer) fill(ctx context.Context, pay *payment, r *Result) error {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	head, err := pay.client.Head(ctx)
	if err != nil {
		return err
	}
	state, tx := pay.client.At(head), &pay.tx
	r.Flags.TestnetOnly = state.Network.Testnet

	var pending, gas hexutil.Uint64
	args := chain.CallArgs{From: pay.sender, To: &pay.target, Value: (*hexutil.Big)(tx.Value.Big()), Data: tx.Data}
	estimate := &chain.Call{Method: "eth_estimateGas", Params: []any{args, state.Param()}, Result: &gas, Executes: true}
	if err := state.Batch(ctx, estimate, &chain.Call{Method: "eth_getTransactionCount", Params: []any{pay.sender, "pending"}, Result: &pending}); err != nil {
		return err
	}
	sender, err := state.Account(ctx, pay.sender)
	if err != nil {
		return err
	}
	tip, err := state.SuggestedTip(ctx)
	if err != nil {
		return err
	}

	next := max(uint64(pending), sender.Nonce)
	tx.Nonce = cmp.Or(tx.Nonce, &next)
	r.Flags.NoBroadcast = *tx.Nonce >= next
	switch tx.GasLimit = uint64(gas); {
	case estimate.Failed != nil: // the pipeline will say why
		tx.GasLimit = ampleGas
	case tx.GasLimit > params.TxGas: // code runs, and may meet other state
		tx.GasLimit = min(tx.GasLimit+tx.GasLimit/5, state.Network.GasCap(head))
	}
	if tx.GasPrice != nil {
		return nil
	}
	if head.BaseFee == nil && tx.MaxFeePerGas == nil && tx.MaxPriorityFeePerGas == nil {
		var price hexutil.Big
		err := state.Batch(ctx, &chain.Call{Method: "eth_gasPrice", Result: &price})
		tx.GasPrice = new(verdict.NewAmount(price.ToInt()))
		return err
	}
	feeCap, _ := p.Service.Policy().FeeCapOn(state.Network).Max.Units(state.Network.NativeToken())
	tx.bid(verdict.NewAmount(cmp.Or(head.BaseFee, new(hexutil.Big)).ToInt()), verdict.NewAmount(tip), verdict.NewAmount(new(big.Int).Quo(feeCap.Num(), feeCap.Denom())))
	return nil
}

// bid leaves room for the base fee to double, as far as the policy's cap allows.
// It never goes below the next block's price: a bid that cannot be mined would only hide a fee that is too high.
func (tx *UnsignedTx) bid(base, suggestedTip, feeCap verdict.Amount) {
	tip := *cmp.Or(tx.MaxPriorityFeePerGas, &suggestedTip)
	if tx.MaxFeePerGas == nil {
		allowed := feeCap.Share(9, 10).Over(verdict.AmountOf(max(tx.GasLimit, 1))) // the rest is for a rollup's L1 fee
		tx.MaxFeePerGas = new(base.Share(2, 1).Plus(tip).Min(allowed).Max(base.Share(9, 8).Plus(tip)))
	}
	tx.MaxPriorityFeePerGas = new(tip.Min(*tx.MaxFeePerGas))
}
