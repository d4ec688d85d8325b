package simulate

import (
	"cmp"
	"context"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// addPayments adds the coin that watched accounts paid, and what they got for unwrapping.
// Where nothing has shown what an account paid, it is what its calls say.
func (r *receiptReader) addPayments() {
	isShown := map[common.Address]bool{}
	for _, payment := range r.mined.Paid {
		r.run.addPayment(payment.From, payment.To, payment.Amount.Big())
		isShown[payment.From] = true
	}
	for _, reading := range r.job.Meaning.Readings {
		// The sender has paid in spite of a logged failure, since anyone whose code it runs can log one in its transaction.
		if r.result.Failed != "" && reading.From != r.job.Sent.From {
			continue
		}
		pays := reading.Value.Sign() > 0 && !reading.Delegate
		if pays && r.watches(reading.From) && !isShown[reading.From] {
			recipient := cmp.Or(reading.To, new(common.Address))
			r.run.addPayment(reading.From, *recipient, reading.Value.Big())
		}
	}
	for _, log := range r.run.logs {
		unwrap, isWrapping := log.wrapping(r.state.Network)
		if isWrapping && log.isWithdrawal() && r.watches(unwrap.From) {
			r.run.addPayment(log.Address, unwrap.From, unwrap.Amount.Big())
		}
	}
}

// correctCoin adds what the balance shows and the calls do not, as a payment to or from the contract that was called.
func (r *receiptReader) correctCoin(ctx context.Context) error {
	before, hasState := r.before.Accounts[r.wallet]
	if !hasState || !r.mined.Alone {
		return nil
	}
	explained := netOf(r.result.Moves, r.wallet, coin)
	// The margin is for fees that no receipt shows.
	var margin verdict.Amount
	switch {
	case r.result.Fee != nil:
		explained = explained.Minus(r.result.Fee.Total)
		margin = r.result.Fee.Total
	case r.subject.Kind == verdict.UserOp:
		op := r.userOp()
		margin = op.MaxGas().Times(op.MaxFeePerGas)
	}
	change, err := r.state.CoinChange(ctx, r.wallet, r.mined.Block, explained.Minus(margin))
	if err != nil {
		return err
	}
	r.result.CoinKnown = r.subject.Kind != verdict.UserOp

	unexplained := change.Minus(explained)
	hasCode := len(before.Code) > 0 || len(r.after.Accounts[r.wallet].Code) > 0
	switch {
	case unexplained.Sign() > 0:
		r.result.Moves = append(r.result.Moves, verdict.Transfer{From: r.likelyPayer(), To: r.wallet, Amount: unexplained})
	case hasCode && unexplained.Plus(margin).Sign() < 0:
		// No log says who got it.
		r.result.Moves = append(r.result.Moves, verdict.Transfer{From: r.wallet, Amount: unexplained.Neg()})
	}
	return nil
}

// likelyPayer returns whom a gain of the wallet is put down to: the contract that was called, or else the sender.
// It is the zero address if that would be the wallet itself.
func (r *receiptReader) likelyPayer() common.Address {
	if r.subject.Kind == verdict.Transaction && r.subject.To != nil && *r.subject.To != r.wallet {
		return *r.subject.To
	}
	if r.job.Sent.From != r.wallet {
		return r.job.Sent.From
	}
	return common.Address{}
}

// transactionFee returns nil unless the job is about a transaction that the wallet sent.
// An operation has a fee of its own, also when its own key bundles it.
func (r *receiptReader) transactionFee() *verdict.Fee {
	if r.job.Sent.From != r.wallet || r.subject.Kind == verdict.UserOp {
		return nil
	}
	fee := &verdict.Fee{Token: r.state.Network.NativeToken(), Gas: uint64(r.mined.Receipt.GasUsed)}
	fee.GasPrice, fee.L1, fee.Total = r.mined.Receipt.Fee()
	fee.Max = fee.Total
	return fee
}

// operationFee returns what the wallet's user operations cost, or nil if it had none.
// A paymaster that paid for one may have charged it as much.
func (r *receiptReader) operationFee() *verdict.Fee {
	var cost verdict.Amount
	for _, op := range r.job.OwnOperations(r.state.Network) {
		cost = cost.Plus(op.Cost)
	}
	if cost.Sign() == 0 {
		return nil
	}
	return &verdict.Fee{Token: r.state.Network.NativeToken(), Total: cost, Max: cost}
}
