package guard

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// accounting is what the verdicts on a block explain, and what they have left to be checked against the balances.
type accounting struct {
	// explained is the most that the verdicts let leave.
	explained map[holding]verdict.Amount
	// balanced has the accounts whose verdict has already gone by their balance of the coin.
	balanced map[common.Address]bool
	// unread has the holdings that may have fallen in transactions whose effects are not known.
	unread map[holding]bool
}

func newAccounting() accounting {
	return accounting{explained: map[holding]verdict.Amount{}, balanced: map[common.Address]bool{}, unread: map[holding]bool{}}
}

func (a accounting) explain(account common.Address, asset verdict.Asset, amount verdict.Amount) {
	h := holding{account: account, asset: asset}
	a.explained[h] = a.explained[h].Plus(amount)
}

// add notes the most that a sighting accounts for, by its fees and its verdict, which may be nil.
// booked are the payments of coin that were judged and booked with it.
func (a accounting) add(seen sighting, v *verdict.Verdict, booked []chain.CoinPayment) {
	wallet := seen.wallet()
	if op := seen.subject.UserOperation; op != nil {
		maxGas := userop.Op{UserOperation: op, Version: userop.V06}.MaxGas()
		a.explain(wallet, verdict.Native, maxGas.Times(op.MaxFeePerGas).Share(2, 1))
	}
	if seen.tx.Transaction.From == wallet {
		_, _, fee := seen.tx.Receipt.Fee()
		// The fee counts double, because a receipt leaves out some fees.
		a.explain(wallet, verdict.Native, fee.Share(2, 1))
	}
	if v == nil {
		return
	}
	for _, account := range append(v.Effects.Others, verdict.AccountChanges{Account: wallet, Changes: v.Effects.Changes}) {
		var coin verdict.Amount
		for _, transfer := range account.Transfers {
			if transfer.From != account.Account {
				continue
			}
			if transfer.Asset == verdict.Native {
				coin = coin.Plus(transfer.Amount)
			} else {
				// What is mined may be a twentieth worse than its verdict.
				a.explain(transfer.From, transfer.Asset, transfer.Amount.Share(21, 20))
			}
		}
		// Coin can leave with no log, so slack would hide a further loss. Only a Safe's refund gets some, as it goes by the gas used.
		refundSlack := refundsBy(account.Account, seen.tx.Receipt.Logs).Min(coin).Share(1, 20)
		coin = coin.Plus(refundSlack)
		if !slices.Contains(seen.apart, account.Account) {
			coin = coin.Max(paidBy(account.Account, booked))
		}
		a.explain(account.Account, verdict.Native, coin)
	}
}

// paidBy adds up what an account paid to others.
func paidBy(account common.Address, payments []chain.CoinPayment) verdict.Amount {
	var total verdict.Amount
	for _, payment := range payments {
		if payment.From == account && payment.To != account {
			total = total.Plus(payment.Amount)
		}
	}
	return total
}

// refundsBy adds up the gas refunds that a Safe's logs say it paid, in whatever asset.
func refundsBy(safe common.Address, logs []chain.Log) verdict.Amount {
	var total verdict.Amount
	for _, log := range logs {
		if job.IsExecution(log, safe) {
			// The refund is the last word of the data, whether or not the Safe's release indexes the hash before it.
			refund := common.BytesToHash(log.Data).Big()
			total = total.Plus(verdict.NewAmount(refund))
		}
	}
	return total
}

// addUnread notes the assets that may have left in a sighting whose effects are not known.
// Only the number of unknown tokens is bounded, so that made-up ones cannot crowd out those that are known.
func (a accounting) addUnread(seen sighting, isKnown func(chain.Log) bool) {
	wallet := seen.wallet()
	a.unread[holding{account: wallet, asset: verdict.Native}] = true
	for _, log := range seen.tx.Receipt.Logs {
		if isGivenBy(log, wallet) && (isKnown(log) || len(a.unread) < maxComparedTokens) {
			a.unread[holding{account: wallet, asset: verdict.Asset(log.Address)}] = true
		}
	}
}
