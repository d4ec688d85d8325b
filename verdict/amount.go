package verdict

import (
	"fmt"
	"math/big"
	"strings"
)

// Amount is a whole number of any size. JSON carries it as a decimal string,
// since a JSON number loses digits past 2^53. The zero value is 0.
type Amount struct{ n *big.Int }

// NewAmount copies n.
func NewAmount(n *big.Int) Amount { return Amount{new(big.Int).Set(n)} }

// AmountOf converts a small number.
func AmountOf(n uint64) Amount { return Amount{new(big.Int).SetUint64(n)} }

// Big returns a copy that the caller may change.
func (a Amount) Big() *big.Int { return new(big.Int).Set(a.value()) }

// zero is the value of every Amount that has none. It is never changed.
var zero = new(big.Int)

// value returns the number itself, which must only be read.
func (a Amount) value() *big.Int {
	if a.n == nil {
		return zero
	}
	return a.n
}

// Sign returns -1, 0 or 1.
func (a Amount) Sign() int { return a.value().Sign() }

// Plus returns a + b.
func (a Amount) Plus(b Amount) Amount { return Amount{new(big.Int).Add(a.value(), b.value())} }

// Minus returns a - b.
func (a Amount) Minus(b Amount) Amount { return Amount{new(big.Int).Sub(a.value(), b.value())} }

// Cmp returns -1, 0 or 1 as a is below, at or above b.
func (a Amount) Cmp(b Amount) int { return a.value().Cmp(b.value()) }

// Share returns a * parts / whole, rounded towards zero.
func (a Amount) Share(parts, whole int64) Amount {
	share := a.Big()
	share.Mul(share, big.NewInt(parts))
	share.Quo(share, big.NewInt(whole))
	return Amount{share}
}

// Times returns a * b.
func (a Amount) Times(b Amount) Amount { return Amount{new(big.Int).Mul(a.value(), b.value())} }

// Over returns a / b, rounded towards zero. b must not be zero.
func (a Amount) Over(b Amount) Amount { return Amount{new(big.Int).Quo(a.value(), b.value())} }

// OverRoundedUp returns a / b, rounded up. a must not be negative, and b must be positive.
func (a Amount) OverRoundedUp(b Amount) Amount { return a.Plus(b).Minus(AmountOf(1)).Over(b) }

// Min returns the lesser of a and b.
func (a Amount) Min(b Amount) Amount {
	if b.Cmp(a) < 0 {
		return b
	}
	return a
}

// Max returns the greater of a and b.
func (a Amount) Max(b Amount) Amount {
	if b.Cmp(a) > 0 {
		return b
	}
	return a
}

// Rat returns a as a fraction.
func (a Amount) Rat() *big.Rat { return new(big.Rat).SetInt(a.value()) }

// Neg returns -a.
func (a Amount) Neg() Amount { return Amount{new(big.Int).Neg(a.value())} }

// IsZero lets JSON leave out an amount of nothing.
func (a Amount) IsZero() bool { return a.Sign() == 0 }

// Abs returns a without its sign.
func (a Amount) Abs() Amount { return Amount{new(big.Int).Abs(a.value())} }

func (a Amount) String() string { return a.value().String() }

// Scaled writes a in whole tokens, without rounding and without trailing zeros.
func (a Amount) Scaled(decimals uint8) string {
	if a.Sign() < 0 {
		return "-" + a.Abs().Scaled(decimals)
	}
	// The padding leaves at least one digit before the point.
	digits := fmt.Sprintf("%0*d", int(decimals)+1, a.value())
	point := len(digits) - int(decimals)
	whole := digits[:point]
	fraction := strings.TrimRight(digits[point:], "0")
	if fraction == "" {
		return whole
	}
	return whole + "." + fraction
}

// MarshalText writes decimal digits.
func (a Amount) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads decimal digits.
func (a *Amount) UnmarshalText(text []byte) error {
	n, ok := new(big.Int).SetString(string(text), 10)
	if !ok {
		return fmt.Errorf("%s is not a whole number", Quote(string(text)))
	}
	a.n = n
	return nil
}
