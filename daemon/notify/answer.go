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
	case e.status == http.StatusOK:
		return "it answered " + verdict.Quote(e.reason)
	case e.deleted:
		return fmt.Sprintf("it answered HTTP 404: %s, so it is not called again; correct the url and reload", verdict.Quote(e.reason))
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

// slackRefusals are the errors of Slack's Web API that are about one message.
var slackRefusals = []string{
	"invalid_blocks", "msg_too_long", "msg_blocks_too_long", "message_not_found", "cant_update_message", "edit_window_closed",
}

// isRefusal reports whether the fault may lie with this one message.
func isRefusal(err error) bool {
	answer, ok := errors.AsType[*answerError](err)
	if !ok {
		return false
	}
	if answer.status == http.StatusOK {
		return slices.Contains(slackRefusals, answer.reason)
	}
	isClientError := answer.status/100 == 4
	return isClientError && answer.retryAfter == 0 && !slices.Contains(targetFaultStatuses, answer.status)
}

// isDeleted reports whether the target must not be called again.
func isDeleted(err error) bool {
	answer, ok := errors.AsType[*answerError](err)
	return ok && answer.deleted
}

// hasReason reports whether a target has answered with a reason that holds one of the phrases.
func hasReason(err error, phrases ...string) bool {
	answer, ok := errors.AsType[*answerError](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(answer.reason, phrase) })
}

// answerBody has the fields that the chats put in an answer.
type answerBody struct {
	// These fields are Discord's.
	Message    string
	RetryAfter float64 `json:"retry_after"`

	// OK is Telegram's and that of Slack's Web API. Error is only Slack's.
	OK    bool
	Error string

	// These fields are Telegram's.
	Description string
	Parameters  struct {
		RetryAfter float64 `json:"retry_after"`
		MigrateTo  int64   `json:"migrate_to_chat_id"`
	}
}

// slackErrorCode matches Slack's word for a failure, such as no_service. It is the whole answer of an incoming webhook.
var slackErrorCode = regexp.MustCompile(`^[a-z_]+$`)

// checkAnswer returns nil if an answer accepts the message.
func (t Target) checkAnswer(response *http.Response, answer []byte) error {
	var body answerBody
	// The error is ignored because the answer of Slack's incoming webhook is not JSON, and a proxy's need not be.
	_ = json.Unmarshal(answer, &body)
	if response.StatusCode/100 == 2 {
		return t.checkOK(body)
	}

	failure := &answerError{status: response.StatusCode, retryAfter: requestedWait(response, body)}
	// Discord restricts a client that goes on calling a webhook after a 404.
	failure.deleted = t.Kind == Discord && failure.status == http.StatusNotFound
	if t.Kind == Telegram {
		failure.migratedTo = body.Parameters.MigrateTo
	}
	if t.Kind != Webhook {
		reason := cmp.Or(body.Description, body.Message, body.Error, string(slackErrorCode.Find(answer)))
		failure.reason = t.unlessSecret(reason)
	}
	return failure
}

// checkOK reads an answer of 2xx, with which Slack's Web API also reports most failures.
func (t Target) checkOK(body answerBody) error {
	switch {
	case body.OK || t.Token == "":
		return nil
	case t.Kind == Telegram:
		return errors.New("its answer is not that of the Telegram Bot API; check the url")
	case slackErrorCode.MatchString(body.Error):
		return &answerError{status: http.StatusOK, reason: body.Error}
	default:
		return errors.New("its answer is not that of Slack's Web API; check the url")
	}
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
	for _, word := range longWord.FindAllString(t.URL+" "+t.Token+" "+t.AppToken, -1) {
		if strings.Contains(reason, word) {
			return ""
		}
	}
	return reason
}
