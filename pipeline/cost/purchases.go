package cost

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Purchase is an amount of a token with no price that a mined swap has bought. All that was paid
// for it has been counted as lost, so it need not be counted again when it leaves.
type Purchase struct {
	Account common.Address
	Asset   verdict.Asset
	Amount  verdict.Amount
}

// Purchases returns what a mined transaction's swaps have bought of tokens that have no feed.
func Purchases(f job.Facts) []Purchase {
	// A swap may have failed inside a transaction that went through.
	if f.Run().Failed != "" {
		return nil
	}
	var bought outflows
	for _, swap := range f.Meaning.Exchanges {
		if swap.Sort != job.Swap || !isEnforced(f, swap) {
			continue
		}
		for _, receipt := range swap.Gets {
			if receipt.To == swap.Payer && !receipt.Refund && !f.IsAbroad(receipt) && !f.HasFeed(receipt.Token) {
				bought.add(swap.Payer, receipt.Token, boughtBy(f, swap, receipt))
			}
		}
	}
	var purchases []Purchase
	for _, flow := range bought {
		amount := flow.amount.Min(gainOf(f, flow.holder, flow.Token))
		if amount.Sign() > 0 && f.IsOurs(flow.holder) {
			budget := f.Policy.BudgetFor(f.Network, flow.holder, flow.Asset)
			purchases = append(purchases, Purchase{Account: flow.holder, Asset: budget, Amount: amount})
		}
	}
	return purchases
}

// boughtBy also counts a minimum that the router does not check, as far as each transfer to the payer bears it out.
// Most swaps of such tokens have no other, and they could otherwise not be sold again.
func boughtBy(f job.Facts, swap job.Exchange, receipt job.Receipt) verdict.Amount {
	// If the swap need pay nothing at all, even the smallest transfer can be of what the payer was owed anyway.
	if receipt.Least.Cmp(receipt.Unchecked) <= 0 {
		return verdict.Amount{}
	}
	borneOut := receipt.Least.Min(smallestPayment(f, swap.Payer, receipt.Token))
	return deliveredOf(f, swap, receipt).Max(borneOut)
}
