package chain

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
)

var (
	errMissing = errors.New("it has no such block or state")

	busyWords   = regexp.MustCompile(`(?i)time.?out|timed out|try again|temporar`)
	prunedWords = regexp.MustCompile(`(?i)missing trie|prun|histor|archive|state|not found|unknown block`)
)

// statusError is an HTTP status that came with no JSON-RPC answer.
type statusError int

func (e statusError) Error() string { return fmt.Sprintf("it answered HTTP %d", int(e)) }

func (e *NodeError) busy() bool { return e.aboutRate() || busyWords.MatchString(e.Message) }

// Throttled reports whether an endpoint said that it is asked too often.
func Throttled(err error) bool {
	if answer, ok := errors.AsType[*NodeError](err); ok {
		return answer.aboutRate()
	}
	return errors.Is(err, errThrottled)
}

// Refused reports whether an endpoint turned a question down, as opposed to
// being out of reach or busy. It may take a smaller one.
func Refused(err error) bool {
	if answer, ok := errors.AsType[*NodeError](err); ok {
		return !answer.busy()
	}
	return errors.Is(err, errBatchRefused) || errors.Is(err, statusError(http.StatusBadRequest)) ||
		errors.Is(err, statusError(http.StatusForbidden)) || errors.Is(err, statusError(http.StatusRequestEntityTooLarge))
}

// Lacks reports whether an endpoint said that it does not have a block or its
// state. It says the same of one that it has pruned and one that it has yet to get.
func Lacks(err error) bool {
	if answer, ok := errors.AsType[*NodeError](err); ok {
		return prunedWords.MatchString(answer.Message) && !answer.busy()
	}
	return errors.Is(err, errMissing) || errors.Is(err, statusError(http.StatusForbidden))
}
