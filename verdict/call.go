package verdict

import (
	"github.com/ethereum/go-ethereum/common"
)

// Call is one decoded call, as a reader should see it.
type Call struct {
	To       *common.Address `json:"to"` // nil for a creation, or a signature that names no contract
	Delegate bool            `json:"delegatecall,omitzero"`
	Function string          `json:"function"` // a signature, a message's type, a bare selector, or empty
	Intent   string          `json:"intent"`
	Fields   []Field         `json:"fields"`
	Trust    Trust           `json:"trust"`
	Calls    []Call          `json:"calls"`
}

// Field is one labelled value of a call.
type Field struct {
	Label string `json:"label"`
	Value string `json:"value"`
	// Path and Raw are set in a request's own calls, and not in the calls inside them.
	Path string `json:"path,omitempty"` // the argument's path
	Raw  string `json:"raw,omitempty"`  // the argument as it is, if it is a single word
}

// Trust says where the description of a call came from.
type Trust string

// The levels of trust, best first.
const (
	// TrustAttested is the very file that a registry or a trusted auditor attests.
	TrustAttested Trust = "attested"
	// TrustBuiltin is a built-in description that is bound to this very contract.
	TrustBuiltin Trust = "builtin"
	// TrustStandard is a built-in description of an interface that the contract says it has.
	TrustStandard Trust = "standard"
	// TrustRegistry is a file from the public registry.
	TrustRegistry Trust = "registry"
	// TrustLocal is a file from the operator's folders.
	TrustLocal Trust = "local"
	// TrustNone means that nothing describes the call.
	TrustNone Trust = "none"
)

// Rank orders the levels, worst first.
func (t Trust) Rank() int {
	switch t {
	case TrustAttested:
		return 4
	case TrustBuiltin:
		return 3
	case TrustStandard:
		return 2
	case TrustRegistry, TrustLocal:
		return 1
	default:
		return 0
	}
}
