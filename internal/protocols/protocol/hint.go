package protocol

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Hint says what some functions hand over. Read finds their arguments by the names in the signatures.
type Hint struct {
	Functions []string
	Read      func(Hinted)
}

// Hinted is a call that has a hint's selector.
type Hinted struct {
	Meaning  *job.Meaning
	From, To common.Address
	Args     abi.Value
}

// HandsOver reads a change of control. The power over "account", or else over the contract called,
// goes to "party" and is taken from "loser". A "given" that is false or zero takes it from "party".
func HandsOver(kind verdict.ControlKind) func(Hinted) {
	return func(h Hinted) {
		change := verdict.Control{Account: h.To, Kind: kind, Threshold: h.Args.Field("threshold").Big().Uint64()}
		if account := h.Args.Field("account"); account.Valid() {
			change.Account = account.Address()
		}
		loser := h.Args.Field("loser")
		if loser.Valid() {
			removal := change
			removal.Party = loser.Address()
			removal.Removed = true
			h.Meaning.Controls = append(h.Meaning.Controls, removal)
		}
		party := h.Args.Field("party")
		if party.Valid() || !loser.Valid() {
			change.Party = party.Address()
			change.Removed = h.isSwitchedOff()
			h.Meaning.Controls = append(h.Meaning.Controls, change)
		}
	}
}

// HandsOverItself is HandsOver for the functions that an account can only call on itself.
func HandsOverItself(kind verdict.ControlKind) func(Hinted) {
	return func(h Hinted) {
		if h.From == h.To {
			HandsOver(kind)(h)
		}
	}
}

func (h Hinted) isSwitchedOff() bool {
	given := h.Args.Field("given")
	return given.Valid() && !given.Bool()
}

// Credits reads who gets the proceeds, which is "credited". They have no bound if the
// function has an argument "owed", or if its argument "withdrawn" stands for all that there is.
func Credits(h Hinted) {
	to := h.Args.Field("credited").Address()
	if to == (common.Address{}) {
		return // The zero address stands for the caller, or is refused.
	}
	isUnbounded := h.Args.Field("owed").Valid() || MeansAll(AmountOf(h.Args.Field("withdrawn")))
	h.Meaning.Credits = append(h.Meaning.Credits, job.Credit{Payer: h.From, To: to, Unbounded: isUnbounded})
}

// SignsOrder reads a call that makes an order fillable with no signature. The order's hash is the start of "uid", if there is one.
func SignsOrder(h Hinted) {
	if h.isSwitchedOff() {
		return
	}
	signed := job.SignedHash{Maker: &h.From}
	copy(signed.Hash[:], h.Args.Field("uid").Bytes())
	h.Meaning.Hashes = append(h.Meaning.Hashes, signed)
}
