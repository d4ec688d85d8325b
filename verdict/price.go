package verdict

import (
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Dollar is the unit of every amount of dollars, which is counted in millionths.
var Dollar = Token{Symbol: "USD", Decimals: new(uint8(6))}

const millionthsInCent = 10_000

// Price is what a feed said of one asset at a verdict's block.
type Price struct {
	Asset Asset `json:"asset"` // the coin stands for its wrapped form too
	// ChainID is set for an asset that a bridge pays on another chain.
	ChainID  uint64         `json:"chainId,omitzero"`
	Decimals uint8          `json:"decimals"` // the asset's
	Feed     common.Address `json:"feed"`
	// USD is the price of one whole token. It is empty if the feed gave none that makes sense.
	USD       DecimalAmount `json:"usd,omitempty"`
	UpdatedAt time.Time     `json:"updatedAt,omitzero"`
	// Pegged marks a stablecoin, which costs at least a dollar when it leaves.
	Pegged bool `json:"pegged,omitzero"`
	// UpperBound marks the price of the asset that a token stands for. The token may be worth less.
	UpperBound bool `json:"upperBound,omitzero"`
	// Problem says why the price cannot be relied on. It is empty if it can.
	Problem string `json:"problem,omitempty"`
}

// IsReliable reports whether there is a price, and nothing is wrong with it.
func (p Price) IsReliable() bool { return p.USD != "" && p.Problem == "" }

// Value returns the dollars that an amount is worth, rounded down.
func (p Price) Value(amount Amount) Amount {
	value := new(big.Rat).Mul(amount.Rat(), p.perUnit(false))
	return Amount{new(big.Int).Quo(value.Num(), value.Denom())}
}

// Cost returns the dollars that losing an amount counts for, rounded up.
func (p Price) Cost(amount Amount) Amount {
	cost := p.perUnit(p.Pegged)
	return amount.Times(NewAmount(cost.Num())).OverRoundedUp(NewAmount(cost.Denom()))
}

// Buys returns the largest amount that costs no more than some dollars.
func (p Price) Buys(dollars Amount) Amount {
	cost := p.perUnit(p.Pegged)
	if cost.Sign() == 0 {
		return Amount{}
	}
	return dollars.Times(NewAmount(cost.Denom())).Over(NewAmount(cost.Num()))
}

// perUnit returns the millionths of a dollar that one base unit is worth.
func (p Price) perUnit(atLeastADollar bool) *big.Rat {
	whole, isKnown := p.USD.Units(Dollar)
	if !isKnown {
		return new(big.Rat)
	}
	oneDollar, _ := DecimalAmount("1").Units(Dollar)
	if atLeastADollar && whole.Cmp(oneDollar) < 0 {
		whole = oneDollar
	}
	unitsInToken, _ := DecimalAmount("1").Units(Token{Decimals: &p.Decimals})
	return whole.Quo(whole, unitsInToken)
}

// Dollars puts an amount of dollars into words, such as $1200.50. It rounds up to a cent, so that nothing is shown as free.
func Dollars(amount Amount) string {
	cents := amount.OverRoundedUp(AmountOf(millionthsInCent))
	return "$" + new(big.Rat).SetFrac(cents.Big(), big.NewInt(100)).FloatString(2)
}
