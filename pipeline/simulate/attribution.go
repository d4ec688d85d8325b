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
	*simulation
	isOpen   map[job.CallID]bool // for each call that was read
	unstated []*unstatedCall
	reached  map[common.Address]bool
}

// unstatedCall gathers the payments and logs under one call that does not say what it does.
type unstatedCall struct {
	id job.CallID
	run
}

// attribute sets the result's Unstated and Reached, if the request has such a call.
func (s *simulation) attribute(e engine, r *run, result *job.Simulation) {
	if !slices.ContainsFunc(s.job.Meaning.Readings, job.Reading.IsOpen) {
		return
	}
	a := attribution{simulation: s, isOpen: map[job.CallID]bool{}, reached: map[common.Address]bool{}}
	for _, reading := range s.job.Meaning.Readings {
		if reading.To != nil {
			id := reading.ID()
			a.isOpen[id] = a.isOpen[id] || reading.IsOpen()
		}
	}
	for _, top := range r.frames {
		a.walk(top, nil)
	}
	_, seesOnlySteps := e.(*simulateV1)
	result.Traced = !seesOnlySteps
	for _, call := range a.unstated {
		found := job.UnstatedCall{CallID: call.id}
		for _, move := range s.movements(&call.run) {
			found.Moves = append(found.Moves, move.Transfer)
		}
		result.Unstated = append(result.Unstated, found)
	}
	for _, h := range result.Holdings {
		if a.reached[h.Asset.Address()] && h.Asset != verdict.Native && !slices.Contains(result.Reached, h.Asset) {
			result.Reached = append(result.Reached, h.Asset)
		}
	}
}

// walk gives a frame to the unstated call that it runs under, which is nil under a stated one.
func (a *attribution) walk(f *frame, under *unstatedCall) {
	if f.Error != "" || f.Type == "STATICCALL" {
		return
	}
	switch {
	case f.borrows():
	case a.isTrustedPaymaster(f):
		under = a.begin(job.CallID{From: a.wallet, To: f.To})
	// A request can pose as any contract. So under an unstated call, only the operator's own accounts answer for what they do.
	case a.isOurs(f.From), under == nil && a.watches(f.From):
		id := job.CallID{From: f.From, To: f.To, DataHash: crypto.Keccak256Hash(f.Input)}
		isOpen, wasRead := a.isOpen[id]
		if isOpen {
			under = a.begin(id)
		} else if wasRead {
			under = nil
		}
	case under == nil:
		a.reached[f.To] = true
	}
	if under != nil {
		under.logs = append(under.logs, f.ownLogs()...)
		under.payments = append(under.payments, f.payments...)
		if !f.borrows() && f.Value != nil && f.Value.ToInt().Sign() > 0 {
			under.pay(f.From, f.To, f.Value.ToInt())
		}
	}
	for _, inner := range f.Calls {
		a.walk(inner, under)
	}
}

func (a *attribution) begin(id job.CallID) *unstatedCall {
	call := &unstatedCall{id: id}
	a.unstated = append(a.unstated, call)
	return call
}

// isTrustedPaymaster reports whether a frame is the EntryPoint's call of a paymaster that may charge what it likes.
func (a *attribution) isTrustedPaymaster(f *frame) bool {
	if a.subject.Kind != verdict.UserOp {
		return false
	}
	return f.From == a.op().EntryPoint && f.To == a.op().Paymaster() && a.policy.Trusted.Has(a.subject.ChainID, f.To)
}
