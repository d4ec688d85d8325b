package simulate

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// unmadeCall names a call that one of our accounts is told to make, and does not make in the run. The run then shows nothing of
// what that call costs. An account takes any call while it has no code, and can have a delegate by the time that this is mined.
func unmadeCall(f *facts, done execution) string {
	_, seesOnlySteps := done.engine.(*simulateV1)
	readings := f.job.Meaning.Readings
	// The calls in a message are run without their wrapper.
	if seesOnlySteps || f.subject.Kind == verdict.TypedData || len(readings) < 2 {
		return ""
	}
	made := map[job.CallID]int{}
	countCalls(f, done.run.frames, made)
	for i, reading := range readings {
		// A plain payment counts at its signed amount, whatever the run does.
		if reading.To == nil || reading.Delegate || reading.Plain || reading.IsStep || !f.watches(reading.From) {
			continue
		}
		made[reading.ID()]--
		if made[reading.ID()] < 0 && isOrderedBy(readings[:i], reading) {
			names := f.jobFacts()
			return fmt.Sprintf("%s does not make the call to %s that it is told to make", names.Name(reading.From), names.Name(*reading.To))
		}
	}
	return ""
}

// isOrderedBy reports whether an earlier reading tells a call's sender to make it.
func isOrderedBy(earlier []job.Reading, call job.Reading) bool {
	return slices.ContainsFunc(earlier, func(r job.Reading) bool { return !r.Plain && r.IsTo(call.From) })
}

// countCalls counts the calls of our accounts among some frames, at any depth.
func countCalls(f *facts, frames []*frame, made map[job.CallID]int) {
	for _, call := range frames {
		if f.watches(call.From) {
			made[job.CallID{From: call.From, To: call.To, DataHash: crypto.Keccak256Hash(call.Input)}]++
		}
		countCalls(f, call.Calls, made)
	}
}
