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
func (p Previewer) fill(ctx context.Context, pay *payment, result *Result) error {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	head, err := pay.client.Head(ctx)
	if err != nil {
		return err
	}
	state := pay.client.At(head)
	tx := &pay.tx
	result.Flags.TestnetOnly = state.Network.Testnet

	var pendingNonce, gas hexutil.Uint64
	args := chain.CallArgs{From: pay.sender, To: &pay.target, Value: (*hexutil.Big)(tx.Value.Big()), Data: tx.Data}
	estimate := &chain.Call{Method: "eth_estimateGas", Params: []any{args, state.Param()}, Result: &gas, Executes: true}
	countPending := &chain.Call{Method: "eth_getTransactionCount", Params: []any{pay.sender, "pending"}, Result: &pendingNonce}
	if err := state.Batch(ctx, estimate, countPending); err != nil {
		return err
	}
	minedNonce, err := state.Nonce(ctx, pay.sender)
	if err != nil {
		return err
	}
	tip, err := state.SuggestedTip(ctx)
	if err != nil {
		return err
	}

	nextNonce := max(uint64(pendingNonce), minedNonce)
	tx.Nonce = cmp.Or(tx.Nonce, &nextNonce)
	result.Flags.NoBroadcast = *tx.Nonce >= nextNonce
	tx.GasLimit = uint64(gas)
	if estimate.Failed != nil {
		// The pipeline will say why the transfer fails.
		tx.GasLimit = ampleGas
	} else if tx.GasLimit > params.TxGas {
		// Code runs, and may meet other state by the time that it is mined, so it gets a fifth more.
		tx.GasLimit = min(tx.GasLimit+tx.GasLimit/5, state.Network.GasCap(head))
	}
	if tx.GasPrice != nil {
		return nil
	}
	isLegacy := head.BaseFee == nil && tx.MaxFeePerGas == nil && tx.MaxPriorityFeePerGas == nil
	if isLegacy {
		var price hexutil.Big
		err := state.Batch(ctx, &chain.Call{Method: "eth_gasPrice", Result: &price})
		tx.GasPrice = new(verdict.NewAmount(price.ToInt()))
		return err
	}
	baseFee := cmp.Or(head.BaseFee, new(hexutil.Big)).ToInt()
	tx.bid(verdict.NewAmount(baseFee), verdict.NewAmount(tip), p.feeCap(state.Network))
	return nil
}

// feeCap returns the most that the policy lets a transaction cost, rounded down to base units.
func (p Previewer) feeCap(network *chain.Network) verdict.Amount {
	units, _ := p.Service.Policy().FeeCapOn(network).Max.Units(network.NativeToken())
	return verdict.NewAmount(new(big.Int).Quo(units.Num(), units.Denom()))
}

// bid leaves room for the base fee to double, as far as the policy's cap allows.
// It never goes below the next block's price: a bid that cannot be mined would only hide a fee that is too high.
func (tx *UnsignedTx) bid(base, suggestedTip, feeCap verdict.Amount) {
	tip := *cmp.Or(tx.MaxPriorityFeePerGas, &suggestedTip)
	if tx.MaxFeePerGas == nil {
		// A tenth of the cap is left for a rollup's L1 fee.
		allowed := feeCap.Share(9, 10).Over(verdict.AmountOf(max(tx.GasLimit, 1)))
		doubled := base.Share(2, 1).Plus(tip)
		nextBlock := base.Share(9, 8).Plus(tip)
		tx.MaxFeePerGas = new(doubled.Min(allowed).Max(nextBlock))
	}
	tx.MaxPriorityFeePerGas = new(tip.Min(*tx.MaxFeePerGas))
}
