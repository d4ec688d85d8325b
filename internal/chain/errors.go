package chain

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/verdict"
)

// Faults that waiting cannot cure.
var (
	ErrUnsupported = errors.New("it does not offer this method")
	ErrWrongChain  = errors.New("it serves another chain")
)

var (
	errTimeout      = errors.New("it did not answer in time")
	errMalformed    = errors.New("its answer is malformed")
	errThrottled    = errors.New("it is limiting our requests")
	errBatchRefused = errors.New("it refused the request as too large")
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

// Nodes and providers agree on few codes, so errors are also told apart by their words.
var (
	revertWords    = regexp.MustCompile(`(?i)revert`)
	executionWords = regexp.MustCompile(`(?i)out of gas|gas required|gas too low|insufficient (funds|balance)|reserve balance|` +
		`opcode|invalid (jump|instruction|code)|stack (underflow|overflow|limit)|write protection|out of bounds|call depth|` +
		`precompile error|address collision|uint64 overflow|code size exceeded|evm error|execution (failed|error)|` +
		`processing could not be completed due to an exception ?[(:]`) // Besu's, before the reason for the halt
	passingWords     = regexp.MustCompile(`(?i)time.?out|timed out|try again|temporar|not found|missing trie|state|unknown block`)
	unsupportedWords = regexp.MustCompile(`(?i)method|not (supported|allowed|available|enabled|whitelisted)|unsupported|disabled|tracer`)
	// Besu says this of a block that is named by hash, where its method takes only a number.
	blockParamWords = regexp.MustCompile(`(?i)invalid block param|invalid block, unable to parse`)
	// A limit on how often an endpoint is asked, and one that may be on that or on how much is asked.
	rateWords = regexp.MustCompile(`(?i)rate.?limit|rate exceeded|too many requests|request (limit|count)|` +
		`compute units|per second|quota|credits`)
	limitWords = regexp.MustCompile(`(?i)too many|limit exceeded`)
	batchWords = regexp.MustCompile(`(?i)batch`)
)

// reverted is asked first everywhere: the rest of such a message is the
// contract's own text, which must not be read as news about the node.
func (e *NodeError) reverted() bool { return e.Code == 3 || revertWords.MatchString(e.Message) }

func (e *NodeError) aboutExecution() bool {
	return e.reverted() || executionWords.MatchString(e.Message)
}

func (e *NodeError) aboutBatch() bool {
	return e.Code == -32014 || !e.reverted() && batchWords.MatchString(e.Message)
}

// rateCodes are HTTP's own status as Alchemy repeats it, QuickNode's code, and Base's two.
var rateCodes = []int{http.StatusTooManyRequests, -32007, -32011, -32016}

// aboutRate reports whether the node says that it is asked too often, so that a smaller question would only add to that.
func (e *NodeError) aboutRate() bool {
	return !e.reverted() && (slices.Contains(rateCodes, e.Code) || rateWords.MatchString(e.Message))
}

// Throttles reports whether the node may be refusing for a while, whatever was asked.
func (e *NodeError) Throttles() bool {
	return e.aboutRate() || e.Code == -32005 || limitWords.MatchString(e.Message)
}

func (e *NodeError) passing() bool {
	return e.Throttles() || e.Code == -32603 || passingWords.MatchString(e.Message)
}

func (e *NodeError) unsupported() bool {
	if e.reverted() {
		return false
	}
	return e.Code == -32601 || blockParamWords.MatchString(e.Message) || !e.passing() && unsupportedWords.MatchString(e.Message)
}

// WithoutAddress retells a transport error, whose text would name the URL.
func WithoutAddress(err error) error {
	var (
		dns     *net.DNSError
		cert    *tls.CertificateVerificationError
		network net.Error
		errno   syscall.Errno
	)
	switch {
	case errors.As(err, &dns):
		return errors.New("its host name does not resolve")
	case errors.As(err, &cert):
		return errors.New("its TLS certificate is not valid")
	case errors.As(err, &network) && network.Timeout():
		return errTimeout
	case errors.As(err, &errno):
		return errno
	default:
		return errors.New("the connection broke")
	}
}

// withoutSecrets removes from a node's message whatever it repeats of its URL.
func withoutSecrets(message, endpoint string) string {
	const shortestSecret = 6 // below this, a piece is more likely a word such as "v2" or "rpc"
	pieces := []string{endpoint}
	if u, err := url.Parse(endpoint); err == nil {
		password, _ := u.User.Password()
		pieces = append(pieces, u.Host, u.Hostname(), u.User.Username(), password)
		pieces = append(pieces, strings.Split(u.Path, "/")...)
		for _, values := range u.Query() {
			pieces = append(pieces, values...)
		}
		pieces = append(pieces, strings.FieldsFunc(u.RawQuery, func(r rune) bool { return r == '&' || r == '=' })...)
	}
	for _, piece := range pieces {
		if len(piece) >= shortestSecret {
			message = strings.ReplaceAll(message, piece, "…")
		}
	}
	return message
}
