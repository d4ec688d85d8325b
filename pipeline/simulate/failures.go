package simulate

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// cause returns the frame that has the reason for a failure. A Safe and a
// MultiSend put their own in its place, or none.
func (f *frame) cause() *frame {
	const safeCallFailed = "GS013"
	reason, _ := revertReason(f.Output)
	hasOwnReason := len(f.Output) > 0 && reason != safeCallFailed
	if hasOwnReason {
		return f
	}
	if inner := lastFailed(f.Calls); inner != nil {
		return inner.cause()
	}
	return f
}

// lastFailed returns the last of the frames that failed and was more than a read, or nil.
func lastFailed(frames []*frame) *frame {
	for _, call := range slices.Backward(frames) {
		if call.failed() && call.Type != staticCallFrame {
			return call
		}
	}
	return nil
}

func (f *frame) explainFailure() string {
	cause := f.cause()
	return explainFailure(cause.Output, cause.Error)
}

// revertText returns the reason of a failed run as the contract gave it.
func (r *run) revertText() []job.Text {
	failed := lastFailed(r.frames)
	if failed == nil {
		return nil
	}
	reason, ok := revertReason(failed.cause().Output)
	if !ok {
		return nil
	}
	return []job.Text{{What: "The revert reason", Raw: reason}}
}

var (
	safeFailureTopics = []common.Hash{
		topic("ExecutionFailure(bytes32,uint256)"),
		topic("ExecutionFailed(bytes32)"),
		topic("ExecutionFromModuleFailure(address)"),
	}
	// returningBool has the selectors of the functions of ERC-20 that may refuse by returning false.
	returningBool = [][]byte{
		transferSelector,
		transferFromSelector,
		chain.Selector("approve(address,uint256)"),
	}
)

// innerFailure finds a failure that the transaction's own success would hide.
func innerFailure(f *facts, r *run) string {
	for _, log := range r.logs {
		if log.hasAnyTopic(safeFailureTopics) && f.watches(log.Address) {
			reason := r.caughtReason(log.Address)
			return fmt.Sprintf("the call of the Safe %s fails%s, yet its nonce is used and any refund is paid", log.Address, reason)
		}
		if isFailedUserOp(f, log) {
			return fmt.Sprintf("the user operation of %s fails, yet its gas is paid", log.addressAt(2))
		}
	}
	for _, call := range r.calls {
		isOurTokenCall := call.callsAnyOf(returningBool) && !call.isDelegatecall() && f.watches(call.From)
		if isOurTokenCall && len(call.Output) > 0 && !chain.Answer(call.Output).True() {
			return fmt.Sprintf("the token %s returns false, which means that it refuses", call.To)
		}
	}
	return ""
}

// isFailedUserOp reports whether a log is an EntryPoint's word that an operation of one of our accounts failed.
func isFailedUserOp(f *facts, log eventLog) bool {
	if !log.is(userOperationTopic, 4) {
		return false
	}
	// Any contract can log such an event, so only a known EntryPoint or the request's own is believed.
	isOwnEntryPoint := f.subject.Kind == verdict.UserOp && log.Address == f.userOp().EntryPoint
	if !isOwnEntryPoint && !userop.IsEntryPoint(f.state.Network, log.Address) {
		return false
	}
	sender := log.addressAt(2)
	succeeded := chain.Answer(log.Data).Word(1).True()
	return f.watches(sender) && !succeeded
}

// caughtReason gives, in brackets, the reason of a call by an account that failed and was caught.
func (r *run) caughtReason(account common.Address) string {
	for _, call := range r.calls {
		if failed := lastFailed(call.Calls); failed != nil && failed.From == account {
			return " (" + failed.explainFailure() + ")"
		}
	}
	return ""
}
