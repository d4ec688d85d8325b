package chain

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// NodeError is a JSON-RPC error.
type NodeError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data"`
}

func (e *NodeError) Error() string {
	return fmt.Sprintf("it answered error %d, %s", e.Code, verdict.Quote(e.Message))
}

// RevertData returns what the contract reverted with, if the node passed it on.
func (e *NodeError) RevertData() []byte {
	var data hexutil.Bytes
	if json.Unmarshal(e.Data, &data) != nil {
		return nil
	}
	return data
}

// These are the error codes that mean the same on the nodes that use them.
const (
	codeReverted       = 3
	codeLimitExceeded  = -32005
	codeBatchTooLarge  = -32014
	codeMethodNotFound = -32601
	codeInternalError  = -32603
)

// rateLimitCodes are HTTP's own status as Alchemy repeats it, QuickNode's code, and Base's two.
var rateLimitCodes = []int{http.StatusTooManyRequests, -32007, -32011, -32016}

// Nodes and providers agree on few codes, so errors are also told apart by their words.
var (
	revertWords = regexp.MustCompile(`(?i)revert`)
	// The last of executionWords is what Besu says before the reason for the halt.
	executionWords = regexp.MustCompile(`(?i)out of gas|gas required|gas too low|insufficient (funds|balance)|reserve balance|` +
		`opcode|invalid (jump|instruction|code)|stack (underflow|overflow|limit)|write protection|out of bounds|call depth|` +
		`precompile error|address collision|uint64 overflow|code size exceeded|evm error|execution (failed|error)|` +
		`processing could not be completed due to an exception ?[(:]`)

	temporaryWords = regexp.MustCompile(`(?i)time.?out|timed out|try again|temporar|not found|missing trie|state|unknown block`)
	busyWords      = regexp.MustCompile(`(?i)time.?out|timed out|try again|temporar`)
	prunedWords    = regexp.MustCompile(`(?i)missing trie|prun|histor|archive|state|not found|unknown block`)

	unsupportedWords = regexp.MustCompile(`(?i)method|not (supported|allowed|available|enabled|whitelisted)|unsupported|disabled|tracer`)
	overrideWords    = regexp.MustCompile(`(?i)overrid`)
	// Besu says blockParamWords of a block that is named by hash, where its method takes only a number.
	blockParamWords = regexp.MustCompile(`(?i)invalid block param|invalid block, unable to parse`)

	// rateLimitWords name a limit on how often an endpoint is asked.
	rateLimitWords = regexp.MustCompile(`(?i)rate.?limit|rate exceeded|too many requests|request (limit|count)|` +
		`compute units|per second|quota|credits`)
	// limitWords name a limit that may be on how often an endpoint is asked, or on how much.
	limitWords = regexp.MustCompile(`(?i)too many|limit exceeded`)
	batchWords = regexp.MustCompile(`(?i)batch`)
)

// isRevert is asked before a message is searched for other words. The rest of a revert's
// message is the contract's own text, which must not be read as news about the node.
func (e *NodeError) isRevert() bool {
	return e.Code == codeReverted || revertWords.MatchString(e.Message)
}

func (e *NodeError) isExecutionFailure() bool {
	return e.isRevert() || executionWords.MatchString(e.Message)
}

func (e *NodeError) isAboutBatch() bool {
	if e.Code == codeBatchTooLarge {
		return true
	}
	return !e.isRevert() && batchWords.MatchString(e.Message)
}

// isRateLimit reports whether the node says that it is asked too often. Smaller questions would only add to that.
func (e *NodeError) isRateLimit() bool {
	if e.isRevert() {
		return false
	}
	return slices.Contains(rateLimitCodes, e.Code) || rateLimitWords.MatchString(e.Message)
}

// Throttles reports whether the node may be refusing for a while, whatever was asked.
func (e *NodeError) Throttles() bool {
	return e.isRateLimit() || e.Code == codeLimitExceeded || limitWords.MatchString(e.Message)
}

func (e *NodeError) isBusy() bool {
	return e.isRateLimit() || busyWords.MatchString(e.Message)
}

func (e *NodeError) isTemporary() bool {
	return e.Throttles() || e.Code == codeInternalError || temporaryWords.MatchString(e.Message)
}

func (e *NodeError) isUnsupported() bool {
	if e.isRevert() {
		return false
	}
	if e.Code == codeMethodNotFound || blockParamWords.MatchString(e.Message) {
		return true
	}
	return !e.isTemporary() && unsupportedWords.MatchString(e.Message)
}
