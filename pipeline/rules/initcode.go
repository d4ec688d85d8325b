package rules

import (
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/verdict"
)

// unreadSetUp finds an operation whose init code is a call to its own delegated account. Nothing describes that call,
// and a run does not show whom the account's storage will obey from then on.
func unreadSetUp(in Input) findings {
	if in.Subject.UserOperation == nil || in.Versions.EntryPoint != userop.V08 || in.IsOut() {
		return nil
	}
	op := userop.Op{UserOperation: in.Subject.UserOperation, Version: userop.V08}
	factory, data := op.Factory()
	// The hash is the same with the delegate spelt out in the place of the marker.
	isDelegated := factory == userop.Marker7702 || in.Accounts[op.Sender].CodeHash != nil
	if len(data) == 0 || !isDelegated {
		return nil
	}
	return findings{metadataUntrusted.review("Nothing describes the set-up that this operation gives the delegate of %s, "+
		"which may let someone else use the account; leave out factoryData if the delegate needs none.",
		in.Name(op.Sender)).WithRemedy(verdict.ConfirmIntent)}
}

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
