package job

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Bound is what a run shows of all that one call puts at stake, where no code of ours has read that call.
type Bound struct {
	CallID
	// Fault says why nothing bounds the call, if that is so. Like Standing and Involves, it is a clause that starts with "it".
	Fault string `json:",omitempty"`
	// DrivesOurs is set if the call has one of our accounts act.
	DrivesOurs bool `json:",omitempty"`
	// Standing says how the call uses what a contract keeps for its caller, such as a deposit or a role, if it does.
	Standing string `json:",omitempty"`
	// Involves says whom else the call names or records, if anyone.
	Involves string `json:",omitempty"`
	// HiddenByPending says what the call would put at stake if the wallet's pending transactions were never mined.
	HiddenByPending string `json:",omitempty"`
	// Allowances are the caller's that the code which it reaches can draw on.
	Allowances []Exposure `json:",omitempty"`
}

// Exposure is all that one spender can take of a token. The balance is no bound on that, since it can grow before the call is mined.
type Exposure struct {
	Spender common.Address
	verdict.Token
	Most verdict.Amount
	// Unlimited marks an allowance with no real bound. Most is then the balance, which is booked if a person approves the call.
	Unlimited bool `json:",omitempty"`
}

// NeedsBound reports whether a call of ours goes to a stranger's contract, and only a run can show what it permits.
// That holds even if a file describes it, since a file gives words and no meaning.
func (f Facts) NeedsBound(r Reading) bool {
	isReadByUs := cmp.Or(r.Ours, r.Trust) == verdict.TrustBuiltin
	if !r.IsOpen() || isReadByUs || r.Plain || r.Delegate || r.To == nil {
		return false
	}
	return f.IsOurs(r.From) && !f.IsOurs(*r.To) && !f.IsTrusted(*r.To)
}

// BoundsOf returns the bounds of the calls between a reading's two accounts. The steps of a multicall run as one call.
func (f Facts) BoundsOf(r Reading) []Bound {
	return slices.DeleteFunc(slices.Clone(f.Run().Bounds), func(bound Bound) bool { return bound.From != r.From || !r.IsTo(bound.To) })
}
