package simulate

// On a chain that counts gas its own way, the first run has the gas cap in the place of a signed limit. A contract that
// goes on past a call which runs out of gas does something else under that limit, so the plan is then run again with it.

// rerunAtSignedGas returns nil if the signed limits leave the first run all the gas that it needs.
func (f furtherRuns) rerunAtSignedGas() *rerun {
	first := f.first
	mayBeShort := false
	for i, top := range first.run.frames {
		gas, isLimited := f.gasLeftToRun(i)
		isTight := gas < withUsualSpare(top.gasPeak) || first.run.mayNeedSpareGas
		// A step that makes no calls can only fail as a whole. Not every node shows the calls.
		mayMakeCalls := len(top.Calls) > 0 || !top.isLocal
		if isLimited && isTight && mayMakeCalls {
			mayBeShort = true
		}
	}
	if !mayBeShort {
		return nil
	}
	again := f.newRerun()
	again.plan = again.plan.withGas(func(index int) uint64 {
		gas, _ := f.gasLeftToRun(index)
		return gas
	})
	return again
}

// gasLeftToRun returns a step's signed limit, less what the chain is known to charge beyond Ethereum.
// If no such limit binds the step, it returns the gas of the first run.
func (f furtherRuns) gasLeftToRun(index int) (gas uint64, isLimited bool) {
	p := f.first.plan
	next := p.steps[index]
	isEnoughForNode := p.nodeGas != nil && next.signedGas >= p.nodeGas.unlimited
	if next.signedGas == 0 || isEnoughForNode {
		return uint64(next.Gas), false
	}
	var surcharge uint64
	if p.nodeGas != nil {
		surcharge = p.nodeGas.unlimited - min(p.nodeGas.unlimited, f.first.run.frames[index].gasPeak)
	} else if index < len(p.l1Gas) {
		surcharge = p.l1Gas[index]
	}
	return min(next.signedGas-min(next.signedGas, surcharge), uint64(next.Gas)), true
}
