package notify

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// maxRetryAfter bounds the wait that a target can ask for.
const maxRetryAfter = time.Hour

// answerError is an answer that does not accept the message.
type answerError struct {
	status     int
	reason     string
	retryAfter time.Duration
	deleted    bool  // true if the target must not be called again
	migratedTo int64 // the id of the supergroup that a Telegram group has become
}

func (e *answerError) Error() string {
	switch {
	case e.status/100 == 3:
		return fmt.Sprintf("it answered HTTP %d, a redirect, which is not followed; correct the url", e.status)
	case e.deleted:
		return fmt.Sprintf("it answered HTTP 404: %s, so it is not called again; correct the url and restart", verdict.Quote(e.reason))
	case e.reason != "":
		return fmt.Sprintf("it answered HTTP %d: %s", e.status, verdict.Quote(e.reason))
	}
	return fmt.Sprintf("it answered HTTP %d", e.status)
}

// targetFaultStatuses are the client errors that say nothing of the message.
var targetFaultStatuses = []int{
	http.StatusUnauthorized, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired,
	http.StatusRequestTimeout, http.StatusGone, http.StatusTooEarly, http.StatusTooManyRequests,
}

// isRefusal reports whether the fault may lie with this one message.
func isRefusal(err error) bool {
	answer, ok := errors.AsType[*answerError](err)
	if !ok {
		return false
	}
	isClientError := answer.status/100 == 4
	return isClientError && answer.retryAfter == 0 && !slices.Contains(targetFaultStatuses, answer.status)
}

// isDeleted reports whether the target must not be called again.
func isDeleted(err error) bool {
	answer, ok := errors.AsType[*answerError](err)
	return ok && answer.deleted
}

// answerBody has the fields that Discord and Telegram put in an answer.
type answerBody struct {
	// These fields are Discord's.
	Message    string
	RetryAfter float64 `json:"retry_after"`

	// These fields are Telegram's.
	OK          bool
	Description string
	Parameters  struct {
		RetryAfter float64 `json:"retry_after"`
		MigrateTo  int64   `json:"migrate_to_chat_id"`
	}
}

// slackErrorCode matches the whole of Slack's answer to a failure, such as no_service.
var slackErrorCode = regexp.MustCompile(`^[a-z_]+$`)

// checkAnswer returns nil if an answer accepts the message.
func (t Target) checkAnswer(response *http.Response, answer []byte) error {
	var body answerBody
	// The error is ignored because Slack's answer is not JSON, and a proxy's need not be.
	_ = json.Unmarshal(answer, &body)
	if response.StatusCode/100 == 2 {
		if t.Kind == Telegram && !body.OK {
			return errors.New("its answer is not that of the Telegram Bot API; check the url")
		}
		return nil
	}

	failure := &answerError{status: response.StatusCode, retryAfter: requestedWait(response, body)}
	// Discord restricts a client that goes on calling a webhook after a 404.
	failure.deleted = t.Kind == Discord && failure.status == http.StatusNotFound
	if t.Kind == Telegram {
		failure.migratedTo = body.Parameters.MigrateTo
	}
	if t.Kind != Webhook {
		reason := cmp.Or(body.Description, body.Message, string(slackErrorCode.Find(answer)))
		failure.reason = t.unlessSecret(reason)
	}
	return failure
}

// requestedWait returns how long a target has asked to be left alone, or zero.
func requestedWait(response *http.Response, body answerBody) time.Duration {
	// With this status, a target asks not to be called at all.
	if response.StatusCode == http.StatusGone {
		return maxRetryAfter
	}
	seconds := max(retryAfterSeconds(response.Header), body.RetryAfter, body.Parameters.RetryAfter, 0)
	seconds = min(seconds, maxRetryAfter.Seconds())
	return time.Duration(seconds * float64(time.Second))
}

// retryAfterSeconds reads the Retry-After header, which holds a date or a number of seconds.
func retryAfterSeconds(header http.Header) float64 {
	value := header.Get("Retry-After")
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at).Seconds()
	}
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return seconds
	}
	return 0
}

// longWord is a part of a URL that is long enough to be a secret.
var longWord = regexp.MustCompile(`[\w-]{6,}`)

// unlessSecret drops a reason that repeats part of the URL, as a proxy's often does.
func (t Target) unlessSecret(reason string) string {
	for _, word := range longWord.FindAllString(t.URL+" "+t.Token, -1) {
		if strings.Contains(reason, word) {
			return ""
		}
	}
	return reason
}
