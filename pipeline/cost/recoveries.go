package cost

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// recovery is the part of what one account gives of one token that is no loss.
type recovery struct {
	// exchanged is made up for by what signed terms bring back, and deposited stays the account's in a protocol.
	exchanged, deposited verdict.Amount
	// covered is how much of the signed maximums belongs to those exchanges and deposits.
	covered verdict.Amount
	// slippage is what the exchanges may give beyond the worth of what they bring back.
	slippage verdict.Amount
	// parts counts those exchanges and deposits.
	parts int
}

type recoveries map[holding]recovery

// markRecovered notes how much of each outflow is no loss. What any other part of the request may take stays lost,
// so that a deposit or a swap which takes less than it may cannot hide a payment beside it.
func markRecovered(f job.Facts, flows outflows) {
	if !canTellCallsApart(f) {
		return
	}
	found := recoveries{}
	for _, exchange := range f.Meaning.Exchanges {
		found.addExchange(f, exchange)
	}
	found.addDeposits(f)
	if len(found) == 0 {
		return
	}
	signed := signedMaximums(f)
	var zero verdict.Amount
	for i, flow := range flows {
		r := found[holding{holder: flow.holder, token: flow.Key()}]
		others := signed.of(flow.holder, flow.Token).amount.Minus(r.covered).Max(zero).Plus(paidBeyondOffers(f, flow))
		room := flow.amount.Minus(flow.paidOut).Minus(others).Max(zero)
		deposited := r.deposited.Min(room)
		kept := keptOf(f, flow, deposited)
		// One part may take less than it is credited with, or never be made, and must not make up for what another loses.
		if r.parts > 1 {
			room = room.Minus(r.slippage).Minus(deposited.Minus(kept)).Max(zero)
		}
		flows[i].recovered = kept.Plus(r.exchanged).Min(room)
	}
}

// canTellCallsApart reports whether what an undescribed call takes is booked beside the signed terms of the others.
// Without a trace, it could pass for what a swap takes.
func canTellCallsApart(f job.Facts) bool {
	if f.Run().Traced {
		return true
	}
	return !slices.ContainsFunc(f.Meaning.Readings, func(r job.Reading) bool {
		isBuiltIn := r.To != nil && (f.Network.Can(*r.To, chain.EnforceReturns) || f.Network.Can(*r.To, chain.KeepPositions))
		hasTerms := isBuiltIn && (hasExchange(f, r.ID()) || hasDeposit(f, r.ID()))
		// A receipt has no trace, and a described call to a lender takes no more than it offers.
		isMinedLoan := f.Mined() != nil && r.To != nil && f.Network.Can(*r.To, chain.KeepPositions) && r.Trust != verdict.TrustNone
		isMessage := f.Run().Engine == verdict.SignatureEngine
		return r.IsOpen() && !hasTerms && !isMinedLoan && !isMessage && !onlyDrives(f, r)
	})
}

// addExchange sets the dollars that an exchange is sure to bring against what it gives.
func (found recoveries) addExchange(f job.Facts, exchange job.Exchange) {
	isUnbounded := slices.ContainsFunc(exchange.Gives, func(outlay job.Outlay) bool { return outlay.Most == nil })
	if isUnbounded || exchange.Sort == job.Vault || !isEnforced(f, exchange) {
		return
	}
	if mayRefundAnother(exchange) || outlivesItsPrice(f, exchange) {
		return
	}
	dollars := returnedBy(f, exchange)
	for _, outlay := range spentIn(f, exchange) {
		price, isPriced := f.PriceOf(outlay.Token)
		if !isPriced || dollars.Sign() <= 0 {
			continue
		}
		amount := price.Buys(dollars).Min(*outlay.Most)
		dollars = dollars.Minus(price.Cost(amount))
		key := holding{holder: exchange.Payer, token: outlay.Key()}
		r := found[key]
		r.exchanged = r.exchanged.Plus(amount)
		r.covered = r.covered.Plus(*outlay.Most)
		r.slippage = r.slippage.Plus(outlay.Most.Minus(amount))
		r.parts++
		found[key] = r
	}
}

// isEnforced reports whether the contract's code sees to it that an exchange brings what was signed for.
func isEnforced(f job.Facts, exchange job.Exchange) bool {
	hasMinimum := exchange.Sort == job.Swap || exchange.Sort == job.Bridge
	return f.Network.Can(exchange.Via, chain.EnforceReturns) || hasMinimum && f.Network.Can(exchange.Via, chain.PayMinimums)
}

// mayRefundAnother reports whether a bridge pays someone else if the transfer fails, which its sender can see to.
func mayRefundAnother(exchange job.Exchange) bool {
	isOthersRefund := func(receipt job.Receipt) bool { return receipt.Refund && receipt.To != exchange.Payer }
	return exchange.Sort == job.Bridge && slices.ContainsFunc(exchange.Gets, isOthersRefund)
}

// outlivesItsPrice reports whether an order can be filled for so long that today's prices say nothing of its worth.
// Whoever holds it can wait until it has become a bad trade.
func outlivesItsPrice(f job.Facts, exchange job.Exchange) bool {
	const longestLife = 24 * time.Hour
	if exchange.Sort != job.Order {
		return false
	}
	until := f.Meaning.Validity.Until()
	return until.IsZero() || f.Block == nil || until.Sub(time.Unix(int64(f.Block.Time), 0)) > longestLife
}

// returnedBy returns the dollars that an exchange is sure to pay its payer.
func returnedBy(f job.Facts, exchange job.Exchange) verdict.Amount {
	var dollars verdict.Amount
	for _, receipt := range exchange.Gets {
		price, isPriced := f.PriceOfReceipt(receipt)
		if !isPriced || price.UpperBound || receipt.Refund || !reachesPayer(f, exchange, receipt) {
			continue
		}
		delivered := deliveredOf(f, exchange, receipt)
		// Even once such a swap is mined, a balance that has risen does not show that the swap paid it.
		if receipt.Unchecked.Sign() > 0 {
			delivered = receipt.Least.Minus(receipt.Unchecked)
		}
		dollars = dollars.Plus(price.Value(delivered))
	}
	return dollars
}

// deliveredOf returns what a contract enforces of a receipt's signed minimum. Once a swap is mined, it is what that is sure to have paid.
//
// Its transaction can also deliver what the payer is owed anyway, so only the smallest transfer is taken for the swap's.
// The coin leaves no log, and a balance shows the gains of a whole block.
func deliveredOf(f job.Facts, exchange job.Exchange, receipt job.Receipt) verdict.Amount {
	enforced := receipt.Least.Minus(receipt.Unchecked)
	isLone := len(f.Meaning.Exchanges) == 1 && len(exchange.Gets) == 1 && len(f.Meaning.Deposits) == 0 && !f.HasOpenCall()
	if f.Mined() == nil || !isLone || exchange.Sort != job.Swap || receipt.Asset == verdict.Native {
		return enforced
	}
	return enforced.Max(smallestPayment(f, exchange.Payer, receipt.Token))
}

// smallestPayment returns the smallest transfer of a token to a holder, or the rise of its balance if that is less.
func smallestPayment(f job.Facts, holder common.Address, token verdict.Token) verdict.Amount {
	paid := gainOf(f, holder, token)
	for _, move := range f.Run().Moves {
		if move.To == holder && move.Key() == token.Key() {
			paid = paid.Min(move.Amount)
		}
	}
	return paid
}

// reachesPayer reports whether something is paid to the one who pays for it. On another chain, a contract's address may be anyone's.
func reachesPayer(f job.Facts, exchange job.Exchange, receipt job.Receipt) bool {
	if receipt.To != exchange.Payer {
		return false
	}
	isKey := exchange.Payer == *f.Wallet() && f.WalletIsKey()
	return !f.IsAbroad(receipt) || isKey || f.Policy.IsListedForChain(receipt.ChainID, receipt.To)
}

// gainOf returns how far a balance has risen.
func gainOf(f job.Facts, holder common.Address, token verdict.Token) verdict.Amount {
	paidTo := f.Moved(token, func(t verdict.Transfer) bool { return t.To == holder })
	return paidTo.Minus(f.MovedFrom(token, holder))
}
