// Package outline tells a retry of a request from another request.
//
// A client that asks again builds its request anew, so the bytes differ: it has a fresh deadline, nonce or fee, and
// perhaps a fresh quote. An [Outline] splits what is signed into the few figures that may differ, and a hash of all the rest.
// So whatever is not known to be such a figure must be the same.
package outline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Outline is what a request signs.
type Outline struct {
	// Shape is the hash of all but the figures, the nonce and the fees. It covers the chain, the wallet and any x402 purchase.
	Shape   common.Hash `json:"shape"`
	Figures []Figure    `json:"figures,omitempty"`
}

// Figure is a signed number in which a retry may differ.
type Figure struct {
	Kind  Kind           `json:"kind"`
	Value verdict.Amount `json:"value"`
}

// Kind says how far a figure may move.
type Kind string

const (
	// Payment is an amount that is paid or allowed. It may only fall.
	Payment Kind = "payment"
	// Proceeds is an exact amount that a trade brings. It may only rise.
	Proceeds Kind = "proceeds"
	// Maximum is the most that a trade may take. It follows the quote, so it may rise by a hundredth.
	Maximum Kind = "maximum"
	// Minimum is the least that a trade must bring. It follows the quote, so it may fall by a hundredth.
	Minimum Kind = "minimum"
	// Quote is an amount in a trade that could be any of the above. It may move by a twentieth, and other figures bound what it means.
	Quote Kind = "amount"

	// Deadline is when a signature runs out. It may move on by the time that has passed.
	Deadline Kind = "deadline"
	// Start is when a signature becomes valid. If it was valid at once, the retry's may be too.
	Start Kind = "start"
	// Time is a word that nothing describes, and that is close to the present in Unix time. It may only move on with the clock.
	// If it is really an amount, it then changes by about a ten-thousandth at most.
	Time Kind = "time"
)

// clockSlack allows for a client's clock, and for a deadline that it rounds.
const clockSlack = 5 * time.Minute

// Terms are what a request's signature allows, where its verdict does not say.
type Terms struct {
	Outline
	// AskedAt is the later of our clock and the chain's, since a client may go by either.
	AskedAt time.Time `json:"askedAt"`
	// Nonce is the one that it names, or zero. It binds a retry only if IsReplacement is set.
	Nonce common.Hash `json:"nonce,omitzero"`
	// IsReplacement is set if something has been sent with that nonce. Under another nonce, a retry would be carried out as well as that.
	IsReplacement bool `json:"isReplacement,omitzero"`

	Spends []Spend `json:"spends,omitempty"`
	// Tip is what it offers for a unit of gas, on top of the base fee.
	Tip verdict.Amount `json:"tip,omitzero"`
	// Health is the lowest health factor that it leaves a loan with, or nil.
	Health *verdict.Amount `json:"health,omitempty"`
}

// Spend is what a request would reserve of one token.
type Spend struct {
	Account common.Address `json:"account"`
	Token   verdict.Token  `json:"token"`
	Amount  verdict.Amount `json:"amount"`
	Loss    verdict.Amount `json:"loss"`
}

// WorseThan says how the terms allow more than earlier ones, and gives "" if they do not.
func (t Terms) WorseThan(earlier Terms) string {
	if !t.isComparable(earlier) {
		return "it signs something else"
	}
	for i, figure := range t.Figures {
		was := earlier.Figures[i].Value
		if !t.allows(figure, was, earlier.AskedAt) {
			return fmt.Sprintf("it signs the %s %s, not %s", figure.Kind, figure.Value, was)
		}
	}
	for _, spend := range t.Spends {
		was := earlier.spendLike(spend)
		// The signed amounts are bound above. What is left to differ follows balances and prices, which may move by a twentieth.
		slack := was.Amount.Share(1, 20)
		if spend.Amount.Cmp(was.Amount.Plus(slack)) > 0 {
			return fmt.Sprintf("it can take %s, not %s", spend.Token.Quantity(spend.Amount), spend.Token.Quantity(was.Amount))
		}
		if spend.Loss.Cmp(was.Loss.Plus(slack)) > 0 {
			return fmt.Sprintf("it can lose %s, not %s", spend.Token.Quantity(spend.Loss), spend.Token.Quantity(was.Loss))
		}
	}
	return ""
}

// IsAlike reports whether two terms are meant as the same request, for better or worse: no amount differs by over a twentieth.
func (t Terms) IsAlike(earlier Terms) bool {
	if !t.isComparable(earlier) {
		return false
	}
	for i, figure := range t.Figures {
		isTime := figure.Kind == Deadline || figure.Kind == Start || figure.Kind == Time
		if !isTime && !isNear(figure.Value, earlier.Figures[i].Value) {
			return false
		}
	}
	return true
}

// Essence is the same for all askings of one request: it leaves out the figures that follow a quote or the clock.
func (t Terms) Essence() string {
	essence := []string{t.Shape.Hex()}
	if t.IsReplacement {
		essence = append(essence, "in place of", t.Nonce.Hex())
	}
	for _, figure := range t.Figures {
		if figure.Kind == Payment || figure.Kind == Proceeds {
			essence = append(essence, figure.Value.String())
		}
	}
	return strings.Join(essence, " ")
}

func (t Terms) isComparable(earlier Terms) bool {
	// A fee bump is carried out in the place of something, and any other request as well as it. So neither is a retry of the other.
	if t.IsReplacement != earlier.IsReplacement {
		return false
	}
	if t.IsReplacement && t.Nonce != earlier.Nonce {
		return false
	}
	return t.Shape == earlier.Shape && slices.EqualFunc(t.Figures, earlier.Figures, func(a, b Figure) bool { return a.Kind == b.Kind })
}

// allows reports whether a figure is no worse than it was in a request that was asked at an earlier time.
func (t Terms) allows(figure Figure, was verdict.Amount, askedAt time.Time) bool {
	is := figure.Value
	order := is.Cmp(was)
	if order == 0 {
		return true
	}
	passed := max(t.AskedAt.Sub(askedAt), 0)
	isFresh := is.Cmp(was.Plus(verdict.AmountOf(uint64((passed + clockSlack).Seconds())))) <= 0
	switch figure.Kind {
	case Payment:
		return order < 0
	case Proceeds:
		return order > 0
	case Maximum:
		return is.Cmp(was.Plus(was.Share(1, 100))) <= 0
	case Minimum:
		return is.Cmp(was.Minus(was.Share(1, 100))) >= 0
	case Quote:
		return isNear(is, was)
	case Deadline:
		// Some contracts take zero to mean never, and others to mean now.
		return isFresh && is.Sign() > 0 && was.Sign() > 0
	case Start:
		return hasBegun(was, askedAt) && hasBegun(is, t.AskedAt)
	case Time:
		return isFresh && order > 0
	default:
		return false
	}
}

func isNear(is, was verdict.Amount) bool {
	return is.Minus(was).Abs().Cmp(was.Share(1, 20)) <= 0
}

func hasBegun(start verdict.Amount, now time.Time) bool {
	return start.Cmp(verdict.AmountOf(uint64(now.Add(clockSlack).Unix()))) <= 0
}

// spendLike returns what the terms reserve of another spend's account and token, which may be nothing.
func (t Terms) spendLike(other Spend) Spend {
	for _, spend := range t.Spends {
		if spend.Account == other.Account && spend.Token.Key() == other.Token.Key() {
			return spend
		}
	}
	return Spend{}
}
