package simulate

import (
	"cmp"
	"slices"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

// withCaughtFailures adds to a bound that its call goes on past a failure. What fails in the run shows
// nothing of its effects, and a stranger can make it work before it is mined, as by topping up a deposit.
func withCaughtFailures(bound job.Bound, call *frame) job.Bound {
	caught := call.caughtFailures()
	// A step of a contract's own batch has its caller's standing, and can fail before it shows any.
	if slices.ContainsFunc(caught, (*frame).isDelegatecall) {
		bound.Fault = cmp.Or(bound.Fault, "it goes on past a step that fails, which may work once it is mined")
	}
	if len(caught) > 0 {
		bound.Involves = cmp.Or(bound.Involves, "it goes on past a call that fails, which may work once it is mined")
	}
	return bound
}

// caughtFailures returns the frames under a successful one that failed while their callers went on. It leaves out mere reads.
func (f *frame) caughtFailures() []*frame {
	var caught []*frame
	for _, inner := range f.Calls {
		if inner.Type == staticCallFrame {
			continue
		}
		if inner.failed() {
			caught = append(caught, inner)
			continue
		}
		caught = append(caught, inner.caughtFailures()...)
	}
	return caught
}
