package ledger

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Hold is an amount that counts towards one budget.
type Hold struct {
	Budget
	Kind   HoldKind       `json:"kind,omitempty"`
	Party  common.Address `json:"party,omitzero"` // its meaning depends on the kind
	Amount verdict.Amount `json:"amount"`
	// Unlogged is the part of the amount that no receipt would show. It is taken to have left once the request is carried out.
	Unlogged verdict.Amount `json:"unlogged,omitzero"`
	// PaidOut is the part of Unlogged that comes out of a position, and not out of the account's balance.
	PaidOut verdict.Amount `json:"paidOut,omitzero"`
	// Right is set for an allowance, and says where the chain keeps it.
	Right *Right `json:"right,omitempty"`
}

// HoldKind says how a hold counts.
type HoldKind string

// The kinds of hold.
const (
	// Outflow is what leaves.
	Outflow HoldKind = ""
	// Allowance is what the spender Party may take whenever it likes.
	Allowance HoldKind = "allowance"
	// Pull is an outflow through the allowance of Party. The two count as the larger of them, since one bounds the other.
	Pull HoldKind = "pull"
	// Inflow comes from Party, another of the operator's accounts. It takes nothing from the budget.
	Inflow HoldKind = "inflow"
)

// Right names an allowance. Its token can differ from the budget's asset, as the wrapped coin does.
type Right struct {
	Token verdict.Asset        `json:"token"`
	Kind  verdict.ApprovalKind `json:"kind"`
}

func (h Hold) sameLine(other Hold) bool {
	sameRight := h.Right == other.Right || h.Right != nil && other.Right != nil && *h.Right == *other.Right
	return h.Budget == other.Budget && h.Kind == other.Kind && h.Party == other.Party && sameRight
}

// combined joins two lists line by line, and drops the lines that come to nothing.
func combined(a, b []Hold, join func(x, y verdict.Amount) verdict.Amount) []Hold {
	result := slices.Clone(a)
	for _, hold := range b {
		i := slices.IndexFunc(result, hold.sameLine)
		if i < 0 {
			empty := hold
			empty.Amount, empty.Unlogged, empty.PaidOut = verdict.Amount{}, verdict.Amount{}, verdict.Amount{}
			i, result = len(result), append(result, empty)
		}
		result[i].Amount = join(result[i].Amount, hold.Amount)
		result[i].Unlogged = join(result[i].Unlogged, hold.Unlogged)
		result[i].PaidOut = join(result[i].PaidOut, hold.PaidOut)
	}
	return slices.DeleteFunc(result, func(hold Hold) bool { return hold.Amount.Sign() <= 0 })
}

// larger is the worst of two lists, of which only one can take effect.
func larger(a, b []Hold) []Hold { return combined(a, b, verdict.Amount.Max) }

func sum(a, b []Hold) []Hold { return combined(a, b, verdict.Amount.Plus) }

// less takes b from a, but leaves the part of a that no receipt would show.
func less(a, b []Hold) []Hold { return larger(combined(a, b, verdict.Amount.Minus), unlogged(a)) }

// unlogged returns the part of the holds that no receipt would show.
func unlogged(holds []Hold) []Hold {
	var parts []Hold
	for _, hold := range holds {
		if hold.Unlogged.Sign() > 0 {
			hold.Amount = hold.Unlogged
			parts = append(parts, hold)
		}
	}
	return parts
}

// asSpent returns the holds as they count once they have left. An allowance is no outflow, and goes on as a reservation.
func asSpent(holds []Hold) []Hold {
	var spent []Hold
	for _, hold := range holds {
		switch hold.Kind {
		case Outflow, Pull:
			spent = append(spent, Hold{Budget: hold.Budget, Amount: hold.Amount, PaidOut: hold.PaidOut})
		case Inflow:
			spent = append(spent, hold)
		}
	}
	return sum(nil, spent)
}
