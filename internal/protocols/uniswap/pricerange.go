package uniswap

import (
	"math"
	"math/big"

	"github.com/clearwatch/clearwatch/verdict"
)

// priceRange bounds the prices at which new liquidity starts to be traded. A pool sells its first token only at low or
// above, and buys it only at high or below. Each is the square root of what one base unit of the first token costs.
type priceRange struct{ low, high float64 }

func rootAt(tick int64) float64 { return math.Pow(1.0001, float64(tick)/2) }

func floatOf(amount verdict.Amount) float64 {
	number, _ := amount.Big().Float64()
	return number
}

// ticks is the range where nothing that is signed bounds the pool's price.
func (p position) ticks() priceRange {
	return priceRange{low: rootAt(p.tickLower), high: rootAt(p.tickUpper)}
}

// v3Prices goes by the ratio in which the tokens are taken, which rises with the price and which the minima bound.
func (a addition) v3Prices(least0, least1 verdict.Amount) priceRange {
	ticks := a.ticks()
	prices := ticks
	// The pool rounds what it takes up, so one unit of a minimum proves nothing.
	sure0 := floatOf(least0) - 1
	sure1 := floatOf(least1) - 1
	if sure1 > 0 && a.most0.Sign() > 0 {
		prices.low = ticks.rootAtRatio(sure1 / floatOf(a.most0))
	}
	if sure0 > 0 {
		prices.high = ticks.rootAtRatio(floatOf(a.most1) / sure0)
	}
	return prices
}

// rootAtRatio returns the root s at which a position holds its tokens in a ratio, which is (s-low)*s*high/(high-s).
func (r priceRange) rootAtRatio(ratio float64) float64 {
	linear := ratio/r.high - r.low
	root := math.Sqrt(linear*linear + 4*ratio)
	// Each form of the solution loses its precision where the other keeps it.
	if linear > 0 {
		return 2 * ratio / (root + linear)
	}
	return (root - linear) / 2
}

// v4Prices goes by the maxima: a fixed liquidity takes more of the first token as the price falls, and more of the second as it rises.
func (a addition) v4Prices(liquidity verdict.Amount) priceRange {
	ticks := a.ticks()
	if liquidity.Sign() == 0 {
		return ticks
	}
	return priceRange{
		low:  max(ticks.low, 1/(floatOf(a.most0)/floatOf(liquidity)+1/ticks.high)),
		high: min(ticks.high, ticks.low+floatOf(a.most1)/floatOf(liquidity)),
	}
}

// times rounds down. A factor that is no number, as from ticks that no pool has, gives nothing.
func times(amount verdict.Amount, factor float64) verdict.Amount {
	exact := new(big.Rat).SetFloat64(factor)
	if exact == nil {
		return verdict.Amount{}
	}
	return amount.Times(verdict.NewAmount(exact.Num())).Over(verdict.NewAmount(exact.Denom()))
}
