package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"syscall"
	"time"

	json "github.com/go-json-experiment/json/v1"
)

const (
	answerTimeout = 15 * time.Second
	// stopGracePeriod lets a post under way finish, or a restart would repeat it.
	stopGracePeriod = 2 * time.Second
	maxAnswerBytes  = 1 << 20
)

// errInvalidURL stands in for the parser's error, which would quote the URL.
var errInvalidURL = errors.New("its url is not valid")

// client follows no redirect: alerts go only where the operator said.
var client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// request is one POST of JSON.
type request struct {
	url    string
	header http.Header
	body   any           // a []byte is sent as it is
	answer any           // what the answer is read into, or nil
	wait   time.Duration // how long the target is asked to hold its answer back
}

// post is do for a request that changes something.
func (t Target) post(ctx context.Context, r request) error {
	postCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stopWatching := context.AfterFunc(ctx, func() { time.AfterFunc(stopGracePeriod, cancel) })
	defer stopWatching()
	_, err := t.do(postCtx, r)
	return err
}

// do makes a request, and returns the header of an answer that accepts it.
func (t Target) do(ctx context.Context, r request) (_ http.Header, err error) {
	body, isEncoded := r.body.([]byte)
	if !isEncoded {
		body, err = json.Marshal(r.body)
		if err != nil {
			return nil, err
		}
	}
	timeout := r.wait + answerTimeout
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	posted, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return nil, errInvalidURL
	}
	maps.Copy(posted.Header, r.header)
	posted.Header.Set("Content-Type", "application/json")
	posted.Header.Set("User-Agent", t.userAgent())
	response, err := client.Do(posted)
	if err != nil {
		return nil, explainTransportError(err, timeout)
	}
	defer response.Body.Close()
	// The status stands even if the rest of the answer is cut off.
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err := t.checkAnswer(response, answer); err != nil {
		return nil, err
	}
	if r.answer != nil && json.Unmarshal(answer, r.answer) != nil {
		return nil, errors.New("its answer could not be read")
	}
	return response.Header, nil
}

func (t Target) userAgent() string {
	if t.Kind == Discord {
		// Discord may block a request whose user agent has any other form.
		return fmt.Sprintf("DiscordBot (https://github.com/clearwatch/clearwatch, %s)", t.version)
	}
	return "clearwatch"
}

// explainTransportError puts a transport's error into our own words, since its own name the host and the URL.
func explainTransportError(err error, timeout time.Duration) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("its host name could not be looked up")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its TLS certificate is not trusted")
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return fmt.Errorf("it did not answer within %s", timeout)
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return errors.New("the connection was refused")
	}
	return errors.New("the connection failed")
}
