package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	swapNoMinimum    code = "swap-no-minimum"
	swapWideSlippage code = "swap-wide-slippage"
)

func swapsOf(in Input) []job.Exchange {
	return slices.DeleteFunc(slices.Clone(in.Meaning.Exchanges), func(exchange job.Exchange) bool { return exchange.Sort != job.Swap })
}

// looseSwaps compares what a swap insists on with what it would get now. The gap is what anyone who orders the block can take.
func looseSwaps(in Input) (found findings) {
	swaps := swapsOf(in)
	for _, swap := range swaps {
		if swap.ExactOut {
			found = append(found, looseInputs(in, swap)...)
		} else {
			found = append(found, looseOutputs(in, swap, swaps)...)
		}
	}
	return found
}

func looseOutputs(in Input, swap job.Exchange, swaps []job.Exchange) (found findings) {
	const advice = "set a minimum within a few percent of the quote"
	for _, receipt := range swap.Gets {
		if receipt.Refund {
			continue
		}
		least := leastOfAll(swaps, receipt)
		got := in.Moved(receipt.Token, func(t verdict.Transfer) bool { return t.To == receipt.To })
		switch {
		case receipt.Least.Sign() == 0 || least.Cmp(got.Share(1, 1000)) < 0:
			found = append(found, swapNoMinimum.reject(
				"The swap would accept as little as %s, so a sandwich attack can take nearly all; %s.",
				receipt.Quantity(receipt.Least), advice))
		case got.Sign() > 0 && least.Cmp(got.Share(90, 100)) <= 0:
			found = append(found, swapWideSlippage.with(rejectIf(least.Cmp(got.Share(80, 100)) < 0),
				"The swap would get %s now but accepts %s; %s.", receipt.Quantity(got), receipt.Quantity(least), advice))
		}
	}
	return found
}

// leastOfAll takes swaps that buy the same thing together, since the run does not tell them apart.
func leastOfAll(swaps []job.Exchange, like job.Receipt) verdict.Amount {
	var least verdict.Amount
	for _, swap := range swaps {
		for _, receipt := range swap.Gets {
			if receipt.Key() == like.Key() && receipt.To == like.To {
				least = least.Plus(receipt.Least)
			}
		}
	}
	return least
}

func looseInputs(in Input, swap job.Exchange) (found findings) {
	const advice = "set a maximum within a few percent of the quote"
	// The amounts of Uniswap V4 have 128 bits.
	const unboundedBits = 127
	for _, outlay := range swap.Gives {
		most := *outlay.Most
		// A router that is paid in advance gives back what it has not needed.
		spent := in.MovedFrom(outlay.Token, swap.Payer).Minus(in.MovedBetween(outlay.Token, swap.Via, swap.Payer))
		switch {
		case most.Big().BitLen() >= unboundedBits || spent.Sign() > 0 && spent.Cmp(most.Share(1, 1000)) < 0:
			found = append(found, swapNoMinimum.reject(
				"The swap sets no real bound on the %s that it pays, so a sandwich attack can take it all; %s.", outlay.Name(), advice))
		case spent.Sign() > 0 && spent.Cmp(most.Share(90, 100)) <= 0:
			found = append(found, swapWideSlippage.with(rejectIf(spent.Cmp(most.Share(80, 100)) < 0),
				"The swap would cost %s now but may take %s; %s.", outlay.Quantity(spent), outlay.Quantity(most), advice))
		}
	}
	return found
}
