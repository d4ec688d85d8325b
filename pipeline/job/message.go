package job

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// TypedMessage is what the rules need to know of typed data. Its Reading is the first.
type TypedMessage struct {
	Domain  string  // the domain's name, as it came
	Type    string  // the primary type, as it came
	ChainID *uint64 // of the domain, if it names one
	// Known is set if the type is one whose powers are all in the Meaning, as long as its contract is what it seems.
	Known bool
	// IsOwnerless is set if it lets assets move and does not say whose, so that it holds any account that accepts its signature.
	IsOwnerless bool `json:",omitzero"`
	// Calls are those that the message wraps. They are run as if Account made them.
	Calls   []verdict.BatchCall `json:",omitempty"`
	Account common.Address      `json:",omitzero"`
}

// SignIn is what an EIP-4361 text says of itself.
type SignIn struct {
	Account common.Address
	// Start is the later of its issue and its Not Before, and End is its expiry. Both are Unix times.
	Start int64
	End   *int64
	// Unreadable names a part that does not have the standard's form, or is empty.
	Unreadable string
}
