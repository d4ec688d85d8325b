package ledger

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Hold is an amount that counts towards one budget. Its amounts nest: PaidOut is a part of Unlogged, which is a part of Amount.
type Hold struct {
	Budget
	Kind HoldKind `json:"kind,omitempty"`
	// Party is the spender of an Allowance, a Backing or a Pull, or the sender of an Inflow. An Outflow has none.
	Party  common.Address `json:"party,omitzero"`
	Amount verdict.Amount `json:"amount"`
	// Unlogged is the part of the amount that no receipt would show. It is taken to have left once the request is carried out.
	Unlogged verdict.Amount `json:"unlogged,omitzero"`
	// PaidOut is the part of Unlogged that comes out of a position, and not out of the account's balance.
	PaidOut verdict.Amount `json:"paidOut,omitzero"`
	// Recovered is the part of the amount that is no loss, as its worth comes back. It does not nest with the others.
	Recovered verdict.Amount `json:"recovered,omitzero"`
	// Right is set for an Allowance and for its Backing, and says where the chain keeps that allowance.
	Right *Right `json:"right,omitempty"`
}

// HoldKind says how a hold counts.
type HoldKind string

const (
	// Outflow is what leaves.
	Outflow HoldKind = ""
	// Allowance is what the spender Party may take whenever it likes.
	Allowance HoldKind = "allowance"
	// Backing is what an Allowance of shares is worth in the asset behind them. It stands and falls with that allowance.
	Backing HoldKind = "backing"
	// Pull is an outflow through the allowance of Party. The two count as the larger of them, since one bounds the other.
	Pull HoldKind = "pull"
	// Inflow comes from Party, another of the operator's accounts. It takes nothing from the budget.
	Inflow HoldKind = "inflow"
	// Bought came in, for a price that was counted as lost. It takes nothing from the budget, and is never reserved.
	Bought HoldKind = "bought"
	// Wrapped says how much of the coin's other holds may be of its wrapped form. It takes nothing from that budget,
	// but counts against the wrapped coin's, should that get a limit of its own.
	Wrapped HoldKind = "wrapped"
	// Draw counts the requests that can still borrow or withdraw at the lender whose address is the budget's asset.
	// It takes nothing from a budget, and is never spent.
	Draw HoldKind = "draw"
	// Debt counts the requests that leave a debt there, or that let the Draws leave one.
	Debt HoldKind = "debt"
)

// Right names an allowance. Its token can differ from the budget's asset, as the wrapped coin does.
type Right struct {
	Token verdict.Asset        `json:"token"`
	Kind  verdict.ApprovalKind `json:"kind"`
}

// IsSameLine reports whether two holds differ in nothing but their amounts. Lists of holds are combined line by line.
func (h Hold) IsSameLine(other Hold) bool {
	return h.Budget == other.Budget && h.Kind == other.Kind && h.Party == other.Party && isSameRight(h.Right, other.Right)
}

func isSameRight(a, b *Right) bool {
	if a == nil || b == nil {
		return a == b
	}
	return *a == *b
}

// backs reports whether the hold is the Backing of an allowance.
func (h Hold) backs(allowance Hold) bool {
	return h.Kind == Backing && h.Account == allowance.Account && h.Party == allowance.Party && isSameRight(h.Right, allowance.Right)
}

// fromBalance returns the part of the amount that comes out of the account's own balance.
func (h Hold) fromBalance() verdict.Amount {
	return h.Amount.Minus(h.PaidOut)
}

func (h Hold) loss() verdict.Amount {
	return h.Amount.Minus(h.Recovered)
}

// recoveredOf returns how much of a part of the hold is no loss. Any part could be the one that is lost.
func (h Hold) recoveredOf(part verdict.Amount) verdict.Amount {
	return part.Minus(h.loss()).Max(verdict.Amount{})
}

// combine joins two lists line by line, and drops the lines that come to nothing. A line that the first list lacks starts at zero.
func combine(first, second []Hold, join func(x, y verdict.Amount) verdict.Amount) []Hold {
	result := slices.Clone(first)
	for _, hold := range second {
		i := slices.IndexFunc(result, hold.IsSameLine)
		if i < 0 {
			i = len(result)
			result = append(result, Hold{Budget: hold.Budget, Kind: hold.Kind, Party: hold.Party, Right: hold.Right})
		}
		line := &result[i]
		loss := join(line.loss(), hold.loss()).Max(verdict.Amount{})
		line.Amount = join(line.Amount, hold.Amount)
		line.Recovered = line.Amount.Minus(loss).Max(verdict.Amount{})
		line.Unlogged = join(line.Unlogged, hold.Unlogged)
		line.PaidOut = join(line.PaidOut, hold.PaidOut)
	}
	return slices.DeleteFunc(result, func(hold Hold) bool { return hold.Amount.Sign() <= 0 })
}

// larger is the worst case of two lists, of which only one can take effect.
func larger(a, b []Hold) []Hold {
	return combine(a, b, verdict.Amount.Max)
}

// sum is the cost of two lists that both take effect.
func sum(a, b []Hold) []Hold {
	return combine(a, b, verdict.Amount.Plus)
}

// merged adds up the holds of one list that are on the same line.
func merged(holds []Hold) []Hold {
	return sum(nil, holds)
}

// subtractLogged takes one list from another, but always leaves the part of the holds that no receipt would show.
func subtractLogged(holds, taken []Hold) []Hold {
	rest := combine(holds, taken, verdict.Amount.Minus)
	return larger(rest, unloggedPart(holds))
}

// unloggedPart returns the part of the holds that no receipt would show.
func unloggedPart(holds []Hold) []Hold {
	var parts []Hold
	for _, hold := range holds {
		if hold.Unlogged.Sign() > 0 {
			hold.Recovered = hold.recoveredOf(hold.Unlogged)
			hold.Amount = hold.Unlogged
			parts = append(parts, hold)
		}
	}
	return parts
}

// onlyOutflows leaves out the allowances that are given, and the fees.
func onlyOutflows(holds []Hold) []Hold {
	return slices.DeleteFunc(slices.Clone(holds), func(hold Hold) bool { return hold.Right != nil || hold.Fees })
}

// AsWrapped returns a Wrapped hold for each of some holds that leaves, and is booked under the coin.
func AsWrapped(holds []Hold) []Hold {
	var marks []Hold
	for _, hold := range holds {
		if hold.Asset == verdict.Native && (hold.Kind == Outflow || hold.Kind == Pull) {
			hold.Kind = Wrapped
			hold.Party = common.Address{}
			marks = append(marks, hold)
		}
	}
	return marks
}

func withoutFees(holds []Hold) []Hold {
	return slices.DeleteFunc(slices.Clone(holds), func(hold Hold) bool { return hold.Fees })
}

// asSpent returns the holds as they count once they have left. A pull becomes a plain outflow.
// An allowance is left out, because it is no outflow and goes on as a standing reservation.
func asSpent(holds []Hold) []Hold {
	var spent []Hold
	for _, hold := range holds {
		switch hold.Kind {
		case Outflow, Pull:
			spent = append(spent, Hold{Budget: hold.Budget, Amount: hold.Amount, PaidOut: hold.PaidOut, Recovered: hold.Recovered})
		case Inflow, Bought, Wrapped:
			spent = append(spent, hold)
		}
	}
	return merged(spent)
}
