package simulate

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// commonErrors are the custom errors of ERC-6093, and a few more that wallets often meet.
var commonErrors = []string{
	"ERC20InsufficientBalance(address,uint256,uint256)", "ERC20InsufficientAllowance(address,uint256,uint256)",
	"ERC20InvalidReceiver(address)", "ERC20InvalidSpender(address)",
	"ERC721NonexistentToken(uint256)", "ERC721IncorrectOwner(address,uint256,address)",
	"ERC721InsufficientApproval(address,uint256)", "ERC721InvalidReceiver(address)",
	"ERC1155InsufficientBalance(address,uint256,uint256,uint256)", "ERC1155MissingApprovalForAll(address,address)",
	"OwnableUnauthorizedAccount(address)", "EnforcedPause()", "AllowanceExpired(uint256)", "InsufficientAllowance(uint256)",
	"V2TooLittleReceived()", "V3TooLittleReceived()", "V3TooMuchRequested()", "V4TooLittleReceived(uint256,uint256)",
	"TransactionDeadlinePassed()", "InvalidCommandType(uint256)", "FailedOp(uint256,string)",
}

// explain words a failure from its revert data, or else from the EVM's message.
func explain(data []byte, message string) string {
	if reason, err := abi.UnpackRevert(data); err == nil {
		return "it reverts with " + verdict.Quote(reason)
	}
	if len(data) < 4 {
		if message == "execution reverted" {
			return "it reverts, and gives no reason"
		}
		return "it stops with " + verdict.Quote(message)
	}
	for _, signature := range commonErrors {
		if bytes.HasPrefix(data, chain.Selector(signature)) {
			return "it reverts with " + signature
		}
	}
	return fmt.Sprintf("it reverts with custom error %#x", data[:4])
}

// cause returns the frame that has the reason for a failure. A Safe and a
// MultiSend put their own in its place, or none.
func (f *frame) cause() *frame {
	const safeCallFailed = "GS013"
	if reason, _ := abi.UnpackRevert(f.Output); len(f.Output) > 0 && reason != safeCallFailed {
		return f
	}
	if inner := lastFailed(f.Calls); inner != nil {
		return inner.cause()
	}
	return f
}

func lastFailed(frames []*frame) *frame {
	for _, f := range slices.Backward(frames) {
		if f.Error != "" && f.Type != "STATICCALL" {
			return f
		}
	}
	return nil
}

func (f *frame) explain() string { return explain(f.cause().Output, f.cause().Error) }

// revertText returns the reason of a failed run as the contract gave it.
func (r *run) revertText() []job.Text {
	if failed := lastFailed(r.frames); failed != nil {
		if reason, err := abi.UnpackRevert(failed.cause().Output); err == nil {
			return []job.Text{{What: "The revert reason", Raw: reason}}
		}
	}
	return nil
}

var (
	safeFailures       = []string{"ExecutionFailure(bytes32,uint256)", "ExecutionFailed(bytes32)", "ExecutionFromModuleFailure(address)"}
	userOperationEvent = topic("UserOperationEvent(bytes32,address,address,uint256,bool,uint256,uint256)")
	returningBool      = []string{"transfer(address,uint256)", "transferFrom(address,address,uint256)", "approve(address,uint256)"}
)

// innerFailure finds a failure that the transaction's own success would hide.
func (s *simulation) innerFailure(run *run) string {
	for _, log := range run.logs {
		if len(log.Topics) > 0 && s.watches(log.Address) && slices.ContainsFunc(safeFailures, func(event string) bool { return topic(event) == log.Topics[0] }) {
			return fmt.Sprintf("the call of the Safe %s fails%s, yet its nonce is used and any refund is paid", log.Address, run.reasonWithin(log.Address))
		}
		// Any contract can log such an event.
		isEntryPoints := userop.IsEntryPoint(s.state.Network, log.Address) ||
			s.subject.Kind == verdict.UserOp && log.Address == s.op().EntryPoint
		if isEntryPoints && log.is(userOperationEvent, 4) && s.watches(log.party(2)) && !chain.Answer(log.Data).Word(1).True() {
			return fmt.Sprintf("the user operation of %s fails, yet its gas is paid", log.party(2))
		}
	}
	for _, f := range run.calls {
		isTokenCall := slices.ContainsFunc(returningBool, func(function string) bool { return bytes.HasPrefix(f.Input, chain.Selector(function)) })
		if len(f.Output) > 0 && !f.borrows() && s.watches(f.From) && isTokenCall && !chain.Answer(f.Output).True() {
			return fmt.Sprintf("the token %s returns false, which means that it refuses", f.To)
		}
	}
	return ""
}

// reasonWithin gives the reason of a call by an account that failed and was caught.
func (r *run) reasonWithin(account common.Address) string {
	for _, f := range r.calls {
		if failed := lastFailed(f.Calls); failed != nil && failed.From == account {
			return " (" + failed.explain() + ")"
		}
	}
	return ""
}
