package simulate

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// attribution sorts what a run did by the call of the request that led to it. The calls that say what
// they do can then be held to their word, whatever stands beside them.
type attribution struct {
	*facts
	// isUnstated has an entry for each call that was read.
	isUnstated map[job.CallID]bool
	unstated   []*unstatedCall
	// reached has the accounts that contracts called under the stated calls.
	reached map[common.Address]bool
}

// unstatedCall is one call that does not say what it does.
type unstatedCall struct {
	id    job.CallID
	frame *frame
	// effects gathers the payments and logs under the call.
	effects run
	// activePayees is explained at job.UnstatedCall.
	activePayees []common.Address
}

func (c *unstatedCall) effectCount() int { return len(c.effects.payments) + len(c.effects.logs) }

// attribute sets the result's Unstated and Reached, if the request has such a call. It returns those calls.
func attribute(f *facts, done execution, result *job.Simulation) []*unstatedCall {
	readings := f.job.Meaning.Readings
	if !slices.ContainsFunc(readings, job.Reading.IsOpen) {
		return nil
	}
	a := attribution{facts: f, isUnstated: map[job.CallID]bool{}, reached: map[common.Address]bool{}}
	for _, reading := range readings {
		if reading.To != nil {
			id := reading.ID()
			a.isUnstated[id] = a.isUnstated[id] || reading.IsOpen()
		}
	}
	for _, top := range done.run.frames {
		a.walk(top, nil)
	}

	_, seesOnlySteps := done.engine.(*simulateV1)
	result.Traced = !seesOnlySteps
	for _, call := range a.unstated {
		moves := call.effects.movements(f.state.Network)
		result.Unstated = append(result.Unstated, job.UnstatedCall{
			CallID: call.id, Moves: transfersOf(moves), ActivePayees: distinct(call.activePayees),
		})
	}
	for _, holding := range result.Holdings {
		asset := holding.Asset
		if a.reached[asset.Address()] && asset != verdict.Native && !slices.Contains(result.Reached, asset) {
			result.Reached = append(result.Reached, asset)
		}
	}
	return a.unstated
}

// walk gives a frame's effects to the unstated call that it runs under. outer is that of its caller, and nil under a stated call.
func (a *attribution) walk(call *frame, outer *unstatedCall) {
	if !call.mayHaveEffects() {
		return
	}
	under := a.enter(call, outer)
	if under == nil {
		a.walkInner(call, nil)
		return
	}
	earlier := under.effectCount()
	under.effects.logs = append(under.effects.logs, call.ownLogs()...)
	under.effects.payments = append(under.effects.payments, call.payments...)
	if call.pays() {
		under.effects.addPayment(call.From, call.To, call.Value.ToInt())
	}
	a.walkInner(call, under)

	isPlainPayment := call.pays() && len(call.Input) == 0
	// The payment itself is one effect.
	if isPlainPayment && under.effectCount() > earlier+1 {
		under.activePayees = append(under.activePayees, call.To)
	}
}

func (a *attribution) walkInner(call *frame, under *unstatedCall) {
	for _, inner := range call.Calls {
		a.walk(inner, under)
	}
}

// enter returns the unstated call that a frame runs under, which may be one that the frame itself begins.
func (a *attribution) enter(call *frame, outer *unstatedCall) *unstatedCall {
	if call.isDelegatecall() {
		return outer
	}
	if a.isTrustedPaymaster(call) {
		return a.begin(job.CallID{From: a.wallet, To: call.To}, call)
	}
	// A request can pose as any contract. So under an unstated call, only the operator's own accounts answer for what they do.
	callerAnswers := a.isOurs(call.From) || (outer == nil && a.watches(call.From))
	if !callerAnswers {
		if outer == nil {
			a.reached[call.To] = true
		}
		return outer
	}
	id := job.CallID{From: call.From, To: call.To, DataHash: crypto.Keccak256Hash(call.Input)}
	isUnstated, wasRead := a.isUnstated[id]
	switch {
	case isUnstated:
		return a.begin(id, call)
	case wasRead:
		return nil
	default:
		return outer
	}
}

func (a *attribution) begin(id job.CallID, first *frame) *unstatedCall {
	call := &unstatedCall{id: id, frame: first}
	a.unstated = append(a.unstated, call)
	return call
}

// isTrustedPaymaster reports whether a frame is the EntryPoint's call of a paymaster that may charge what it likes.
func (a *attribution) isTrustedPaymaster(call *frame) bool {
	if a.subject.Kind != verdict.UserOp {
		return false
	}
	op := a.userOp()
	return call.From == op.EntryPoint && call.To == op.Paymaster() && a.isTrustedParty(call.To)
}
