package cost

import (
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// keptOf returns how much of what is deposited is sure to keep its worth. Anyone can set a pool's price, and then buy its
// liquidity cheaply. A run does not tell deposits of one token apart, so the worst of them stands for all.
func keptOf(f job.Facts, flow outflow, deposited verdict.Amount) verdict.Amount {
	kept := deposited
	for _, deposit := range f.Meaning.Deposits {
		if deposit.TradedFor == nil || deposit.Owner != flow.holder || deposit.Key() != flow.Key() {
			continue
		}
		price, isPriced := f.PriceOf(deposit.Token)
		otherPrice, isOtherPriced := f.PriceOf(deposit.TradedFor.Token)
		if !isPriced || !isOtherPriced || otherPrice.UpperBound {
			return verdict.Amount{}
		}
		worth := price.Buys(otherPrice.Value(deposit.TradedFor.Least))
		kept = kept.Min(deposited.Times(worth).Over(deposit.Most))
	}
	return kept
}
