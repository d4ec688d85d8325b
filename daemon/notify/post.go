package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	answerTime = 15 * time.Second
	// stopTime lets a post under way finish, or a restart would repeat it.
	stopTime  = 2 * time.Second
	maxAnswer = 64 << 10
	// longestWait bounds what a target can ask for.
	longestWait = time.Hour
)

// client follows no redirect: alerts go only where the operator said.
var client = &http.Client{Timeout: answerTime, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// answerError is an answer that does not accept the message.
type answerError struct {
	status     int
	reason     string
	retryAfter time.Duration
	deleted    bool  // the target must not be called again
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

// aboutTarget are the client errors that say nothing of the message.
var aboutTarget = []int{
	http.StatusUnauthorized, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired,
	http.StatusRequestTimeout, http.StatusGone, http.StatusTooEarly, http.StatusTooManyRequests,
}

// isRefusal reports whether the fault may lie with this one message.
func isRefusal(err error) bool {
	answer, ok := errors.AsType[*answerError](err)
	return ok && answer.status/100 == 4 && answer.retryAfter == 0 && !slices.Contains(aboutTarget, answer.status)
}

func (t Target) post(ctx context.Context, url string, body []byte, header http.Header) error {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopTime, cancel) })()

	request, err := http.NewRequestWithContext(lingering, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return errors.New("its url is not valid")
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", t.userAgent())
	response, err := client.Do(request)
	if err != nil {
		return unreachable(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // the status stands, even if the rest is cut off
	return t.judge(response, answer)
}

func (t Target) userAgent() string {
	if t.Kind == Discord {
		// Discord may block a request whose user agent has any other form.
		return fmt.Sprintf("DiscordBot (https://github.com/clearwatch/clearwatch, %s)", t.version)
	}
	return "clearwatch"
}

// unreachable puts a transport's error into our own words, since its own name the host and the URL.
func unreachable(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("its host name could not be looked up")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its TLS certificate is not trusted")
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return fmt.Errorf("it did not answer within %s", answerTime)
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return errors.New("the connection was refused")
	}
	return errors.New("the connection failed")
}

var slackError = regexp.MustCompile(`^[a-z_]+$`)

// judge returns nil if an answer accepts the message.
func (t Target) judge(response *http.Response, answer []byte) error {
	var said struct {
		Message    string  // Discord's
		RetryAfter float64 `json:"retry_after"`

		OK          bool // Telegram's
		Description string
		Parameters  struct {
			RetryAfter float64 `json:"retry_after"`
			MigrateTo  int64   `json:"migrate_to_chat_id"`
		}
	}
	_ = json.Unmarshal(answer, &said) // Slack's answer is not JSON, and a proxy's need not be
	failure := &answerError{status: response.StatusCode}
	if failure.status/100 == 2 {
		if t.Kind == Telegram && !said.OK {
			return errors.New("its answer is not that of the Telegram Bot API; check the url")
		}
		return nil
	}

	seconds := max(retryAfter(response.Header), said.RetryAfter, said.Parameters.RetryAfter, 0)
	failure.retryAfter = time.Duration(min(seconds, longestWait.Seconds()) * float64(time.Second))
	if failure.status == http.StatusGone {
		failure.retryAfter = longestWait // it has asked not to be called
	}
	// Discord restricts a client that goes on calling a webhook after a 404.
	failure.deleted = t.Kind == Discord && failure.status == http.StatusNotFound
	if t.Kind == Telegram {
		failure.migratedTo = said.Parameters.MigrateTo
	}
	if t.Kind != Webhook {
		failure.reason = t.unlessSecret(cmp.Or(said.Description, said.Message, string(slackError.Find(answer))))
	}
	return failure
}

// retryAfter reads the header of that name, in seconds.
func retryAfter(header http.Header) float64 {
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
