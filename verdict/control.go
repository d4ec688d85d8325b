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
	Party   common.Address `json:"party"`            // who gets the power; zero for nobody
	Removed bool           `json:"removed,omitzero"` // the party loses it instead
	// Threshold is how many of a Safe's owners must sign afterwards; zero if unknown.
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
	Authority       ControlKind = "authority" // to act for the wallet in a protocol
)

// SameChange reports whether two controls are about one power of one party.
func (c Control) SameChange(other Control) bool {
	other.Threshold = c.Threshold
	return c == other
}

// Describe puts the change into words, with the given names for addresses.
func (c Control) Describe(name func(common.Address) string) string {
	account, party, power := name(c.Account), name(c.Party), strings.ReplaceAll(string(c.Kind), "-", " ")
	switch c.Kind {
	case SafeOwner:
		power = "owner"
	case AdminRole:
		power = "admin"
	}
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
