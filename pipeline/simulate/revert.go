package simulate

import (
	"bytes"
	"fmt"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// revertedMessage is the EVM's message for a call that ended in REVERT.
const revertedMessage = "execution reverted"

var (
	solidityError = abi.MustFunction("Error(string reason)")
	solidityPanic = abi.MustFunction("Panic(uint256 code)")
)

// panicReasons puts Solidity's panic codes into the words that go-ethereum and ethers.js use.
var panicReasons = map[uint64]string{
	0x00: "generic panic",
	0x01: "assert(false)",
	0x11: "arithmetic underflow or overflow",
	0x12: "division or modulo by zero",
	0x21: "enum overflow",
	0x22: "invalid encoded storage byte array accessed",
	0x31: "out-of-bounds array access; popping on an empty array",
	0x32: "out-of-bounds access of an array or bytesN",
	0x41: "out of memory",
	0x51: "uninitialized function",
}

// commonErrors are the custom errors of ERC-6093, and a few more that wallets often meet.
var commonErrors = []string{
	"ERC20InsufficientBalance(address,uint256,uint256)",
	"ERC20InsufficientAllowance(address,uint256,uint256)",
	"ERC20InvalidReceiver(address)",
	"ERC20InvalidSpender(address)",
	"ERC721NonexistentToken(uint256)",
	"ERC721IncorrectOwner(address,uint256,address)",
	"ERC721InsufficientApproval(address,uint256)",
	"ERC721InvalidReceiver(address)",
	"ERC1155InsufficientBalance(address,uint256,uint256,uint256)",
	"ERC1155MissingApprovalForAll(address,address)",
	"OwnableUnauthorizedAccount(address)",
	"EnforcedPause()",
	"AllowanceExpired(uint256)",
	"InsufficientAllowance(uint256)",
	"V2TooLittleReceived()",
	"V3TooLittleReceived()",
	"V3TooMuchRequested()",
	"V4TooLittleReceived(uint256,uint256)",
	"TransactionDeadlinePassed()",
	"InvalidCommandType(uint256)",
	"FailedOp(uint256,string)",
}

// revertReason reads revert data that holds a reason or a panic code. It only makes
// words, so it takes any encoding that can be read, whether or not that is canonical.
func revertReason(data []byte) (string, bool) {
	if arguments, _ := solidityError.Decode(data); arguments.Valid() {
		return arguments.Field("reason").Text(), true
	}
	arguments, _ := solidityPanic.Decode(data)
	if !arguments.Valid() {
		return "", false
	}
	code := arguments.Field("code").Big()
	reason, isKnown := panicReasons[code.Uint64()]
	if !isKnown || !code.IsUint64() {
		return fmt.Sprintf("unknown panic code: %#x", code), true
	}
	return reason, true
}

// explainFailure words a failure from its revert data, or else from the EVM's message.
func explainFailure(data []byte, message string) string {
	if reason, ok := revertReason(data); ok {
		return "it reverts with " + verdict.Quote(reason)
	}
	if len(data) < selectorSize {
		if message == revertedMessage {
			return "it reverts, and gives no reason"
		}
		return "it stops with " + verdict.Quote(message)
	}
	for _, signature := range commonErrors {
		if bytes.HasPrefix(data, chain.Selector(signature)) {
			return "it reverts with " + signature
		}
	}
	return fmt.Sprintf("it reverts with custom error %#x", data[:selectorSize])
}
