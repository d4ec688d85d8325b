package verdict

import (
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"
)

// Control is a change in who, or what code, has power over an account.
type Control struct {
	Account common.Address `json:"account"`
	Kind    ControlKind    `json:"kind"`
	// Party is who gets the power. It is zero if nobody does.
	Party common.Address `json:"party"`
	// Removed is set if the party loses the power instead.
	Removed bool `json:"removed,omitzero"`
	// Threshold is how many of a Safe's owners must sign afterwards. It is zero if that is not known.
	Threshold uint64 `json:"threshold,omitzero"`
}

// ControlKind is a sort of power.
type ControlKind string

// The kinds of control.
const (
	Delegate        ControlKind = "delegate" // EIP-7702
	Singleton       ControlKind = "singleton"
	SafeOwner       ControlKind = "safe-owner"
	Threshold       ControlKind = "threshold"
	Module          ControlKind = "module"
	Guard           ControlKind = "guard"
	ModuleGuard     ControlKind = "module-guard"
	FallbackHandler ControlKind = "fallback-handler"
	Implementation  ControlKind = "implementation"
	Beacon          ControlKind = "beacon"
	ProxyAdmin      ControlKind = "proxy-admin"
	Owner           ControlKind = "owner"
	AdminRole       ControlKind = "admin-role"
	Authority       ControlKind = "authority" // the right to act for the wallet in a protocol
)

// noun returns what a sentence calls the power.
func (k ControlKind) noun() string {
	switch k {
	case SafeOwner:
		return "owner"
	case AdminRole:
		return "admin"
	default:
		return strings.ReplaceAll(string(k), "-", " ")
	}
}

// SameChange reports whether two controls are about one power of one party. Their thresholds may differ.
func (c Control) SameChange(other Control) bool {
	other.Threshold = c.Threshold
	return c == other
}

// Describe puts the change into words, with the given names for addresses.
func (c Control) Describe(name func(common.Address) string) string {
	account := name(c.Account)
	party := name(c.Party)
	power := c.Kind.noun()
	switch {
	case c.Kind == Threshold:
		return fmt.Sprintf("the threshold of %s becomes %d", account, c.Threshold)
	case c.Kind == Authority && !c.Removed:
		return fmt.Sprintf("%s gets standing authority over the wallet's funds at %s", party, account)
	case c.Removed:
		return fmt.Sprintf("%s loses the %s %s", account, power, party)
	case c.Party == common.Address{}:
		return fmt.Sprintf("%s is left with no %s", account, power)
	default:
		return fmt.Sprintf("%s gets the %s %s", account, power, party)
	}
}
