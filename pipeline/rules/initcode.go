package rules

import (
	"github.com/clearwatch/clearwatch/internal/chain/userop"
)

// skippableInitCode finds an operation whose run began with a step that the chain may leave out. EntryPoint 0.9 passes over
// the init code of an account that has code, and anyone can deploy the account first. The rest then runs on another state.
func skippableInitCode(in Input) findings {
	if in.Subject.UserOperation == nil || in.Versions.EntryPoint != userop.V09 || in.IsOut() {
		return nil
	}
	op := userop.Op{UserOperation: in.Subject.UserOperation, Version: userop.V09}
	factory, data := op.Factory()
	onlyNamesDelegate := factory == userop.Marker7702 && len(data) == 0
	if len(op.InitCode) == 0 || onlyNamesDelegate {
		return nil
	}
	return findings{stateDependentOutcome.review("EntryPoint 0.9 can pass over this operation's factory or set-up, " +
		"and the rest may then do something else than in the simulation; create the account first.")}
}
