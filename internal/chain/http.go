package chain

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

const (
	attemptTimeout = 4 * time.Second
	maxReplyBytes  = 32 << 20
	// maxRetryAfter is the longest Retry-After that is obeyed.
	maxRetryAfter = time.Minute
)

// httpClient follows no redirect: it could carry the URL's key to another host.
var httpClient = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
	},
}

var errReplyTooLarge = fmt.Errorf("its reply is over the limit of %d MiB", maxReplyBytes>>20)

// post sends JSON to the endpoint. Its errors never name the URL.
func (e *endpoint) post(ctx context.Context, payload []byte) (status int, body []byte, err error) {
	if err := e.awaitRetryAfter(ctx); err != nil {
		return 0, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(e.Timeout, attemptTimeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(payload))
	if err != nil {
		return 0, nil, errors.New("its URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := httpClient.Do(request)
	if err != nil {
		return 0, nil, WithoutAddress(err)
	}
	defer response.Body.Close()
	e.recordRetryAfter(response)
	body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if err != nil {
		return 0, nil, WithoutAddress(err)
	}
	if len(body) > maxReplyBytes {
		return 0, nil, errReplyTooLarge
	}
	return response.StatusCode, body, nil
}

func (e *endpoint) recordRetryAfter(response *http.Response) {
	if response.StatusCode == http.StatusOK {
		return
	}
	seconds, err := strconv.Atoi(response.Header.Get("Retry-After"))
	if err != nil {
		return
	}
	wait := min(time.Duration(seconds)*time.Second, maxRetryAfter)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.retryAfter = time.Now().Add(wait)
}

// awaitRetryAfter waits out a short Retry-After, and fails at once on a long one so
// that another endpoint gets the call.
func (e *endpoint) awaitRetryAfter(ctx context.Context) error {
	e.mu.Lock()
	wait := time.Until(e.retryAfter)
	e.mu.Unlock()
	if wait <= 0 {
		return nil
	}
	if wait > attemptTimeout {
		return errThrottled
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return errThrottled
	}
}
