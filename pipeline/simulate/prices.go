package simulate

import (
	"cmp"
	"context"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/consensus/misc/eip1559"
	"github.com/ethereum/go-ethereum/consensus/misc/eip4844"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// prices are per unit of gas.
type prices struct {
	base     *big.Int // the base fee of the next block
	market   *big.Int // the base fee and the usual tip
	tip      *big.Int // what the sender offers on top of the base fee
	expected *big.Int // what the sender would pay
	feeCap   *big.Int // what the sender must be able to pay
	shown    *big.Int // what contracts see as the gas price
}

const (
	// maxRefundPriceBits bounds the price that a Safe transaction can make its executor offer.
	maxRefundPriceBits = 128
	// maxPriceBits leaves room in a word for a price times any amount of gas.
	maxPriceBits = 200
)

func askPrices(ctx context.Context, state *chain.State, subject verdict.Subject) (prices, error) {
	usualTip, err := state.SuggestedTip(ctx)
	if err != nil {
		return prices{}, err
	}
	return pricesOf(subject, verdict.NewAmount(nextBaseFee(state)), verdict.NewAmount(usualTip))
}

// pricesOf fills in what the request leaves open as a wallet would. A price
// below the base fee counts as the base fee, since the transaction has to be
// bumped to at least that, and its digest would stay the same.
func pricesOf(subject verdict.Subject, base, usualTip verdict.Amount) (prices, error) {
	offeredTip, offeredCap := offerOf(subject, base, usualTip)
	tip := *cmp.Or(offeredTip, &usualTip)
	feeCap := base.Plus(tip)
	if offeredCap != nil {
		feeCap = *offeredCap
	}
	feeCap = feeCap.Max(base)
	// The tip counts on Arbitrum too, whose owner can turn the collection of tips on at any time since ArbOS 60.
	expected := base.Plus(tip).Min(feeCap)
	shown := expected
	if subject.Kind == verdict.SafeExecution {
		// A refund in the coin is capped by the executor's price, which the executor chooses.
		maxRefundPrice := verdict.NewAmount(new(big.Int).Lsh(common.Big1, maxRefundPriceBits))
		shown = shown.Max(subject.SafeTx.GasPrice.Min(maxRefundPrice))
	}
	if shown.Big().BitLen() > maxPriceBits {
		return prices{}, errors.New("its gas price is out of range")
	}
	return prices{
		base:     base.Big(),
		market:   base.Plus(usualTip).Big(),
		tip:      expected.Minus(base).Big(),
		expected: expected.Big(),
		feeCap:   feeCap.Big(),
		shown:    shown.Big(),
	}, nil
}

// offerOf returns the tip and the fee cap that a request names. Each is nil if it is left open.
func offerOf(subject verdict.Subject, base, usualTip verdict.Amount) (tip, feeCap *verdict.Amount) {
	switch {
	case subject.Kind == verdict.UserOp:
		return &subject.UserOperation.MaxPriorityFeePerGas, &subject.UserOperation.MaxFeePerGas
	case subject.Kind != verdict.Transaction:
		return highestOffer(subject.CallOptions, base, usualTip)
	case subject.GasPrice != nil:
		return subject.GasPrice, subject.GasPrice
	default:
		return subject.MaxPriorityFeePerGas, subject.MaxFeePerGas
	}
}

// highestOffer prices all the calls of a batch as the dearest of them.
// What a call leaves open is filled in first, since one call's fee cap does not bound another's tip.
func highestOffer(calls []verdict.CallOptions, base, usualTip verdict.Amount) (tip, feeCap *verdict.Amount) {
	if len(calls) == 0 {
		return nil, nil
	}
	var highestTip, highestCap verdict.Amount
	for _, options := range calls {
		ownTip := *cmp.Or(options.MaxPriorityFeePerGas, &usualTip)
		ownCap := *cmp.Or(options.MaxFeePerGas, new(base.Plus(ownTip)))
		highestTip = highestTip.Max(ownTip)
		highestCap = highestCap.Max(ownCap)
	}
	return &highestTip, &highestCap
}

// nextBaseFee is exact on Ethereum. Other chains adjust by rules of their own,
// and so slowly that the head's is close.
func nextBaseFee(state *chain.State) *big.Int {
	head := state.Head
	switch {
	case head.BaseFee == nil:
		return new(big.Int)
	case !state.Network.Stack.HasEthereumFees:
		return head.BaseFee.ToInt()
	}
	return eip1559.CalcBaseFee(state.Network.Rules(head), &types.Header{
		Number:   new(big.Int).SetUint64(uint64(head.Number)),
		BaseFee:  head.BaseFee.ToInt(),
		GasLimit: uint64(head.GasLimit),
		GasUsed:  uint64(head.GasUsed),
	})
}

// blobPrice returns the price of a unit of blob gas.
func blobPrice(state *chain.State) *big.Int {
	// The running time of the formula grows with the excess, so a node must not be able to name just any.
	const plausibleExcess = 1 << 32
	head := state.Head
	excess := (*uint64)(head.ExcessBlobGas)
	if !state.Network.Stack.HasEthereumFees || excess == nil || *excess >= plausibleExcess {
		return big.NewInt(params.BlobTxMinBlobGasprice)
	}
	return eip4844.CalcBlobFee(state.Network.Rules(head), &types.Header{Time: uint64(head.Time), ExcessBlobGas: excess})
}
