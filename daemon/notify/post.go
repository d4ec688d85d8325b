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
)

const (
	answerTimeout = 15 * time.Second
	// stopGracePeriod lets a post under way finish, or a restart would repeat it.
	stopGracePeriod = 2 * time.Second
	maxAnswerBytes  = 64 << 10
)

// errInvalidURL stands in for the parser's error, which would quote the URL.
var errInvalidURL = errors.New("its url is not valid")

// client follows no redirect: alerts go only where the operator said.
var client = &http.Client{
	Timeout:       answerTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (t Target) post(ctx context.Context, url string, body []byte, header http.Header) error {
	postCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stopWatching := context.AfterFunc(ctx, func() { time.AfterFunc(stopGracePeriod, cancel) })
	defer stopWatching()

	request, err := http.NewRequestWithContext(postCtx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return errInvalidURL
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", t.userAgent())
	response, err := client.Do(request)
	if err != nil {
		return explainTransportError(err)
	}
	defer response.Body.Close()
	// The status stands even if the rest of the answer is cut off.
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return t.checkAnswer(response, answer)
}

func (t Target) userAgent() string {
	if t.Kind == Discord {
		// Discord may block a request whose user agent has any other form.
		return fmt.Sprintf("DiscordBot (https://github.com/clearwatch/clearwatch, %s)", t.version)
	}
	return "clearwatch"
}

// explainTransportError puts a transport's error into our own words, since its own name the host and the URL.
func explainTransportError(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("its host name could not be looked up")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its TLS certificate is not trusted")
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return fmt.Errorf("it did not answer within %s", answerTimeout)
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return errors.New("the connection was refused")
	}
	return errors.New("the connection failed")
}
