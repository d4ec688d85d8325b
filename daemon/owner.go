package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
)

const (
	// socketURL is the base of a request over the home's socket. Its host is never looked up.
	socketURL    = "http://clearwatch"
	handOverPath = "/v1/handover"
	// ownerRetryInterval is the pause before an owner that did not answer or leave is asked again.
	ownerRetryInterval = 20 * time.Millisecond
)

// takeOver asks the present owner to leave until the home is free.
func (e *engine) takeOver(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*drainTime)
	defer cancel()
	for {
		release, err := e.home.Own()
		if err == nil {
			e.onStop(release)
			return nil
		}
		if !errors.Is(err, home.ErrTaken) {
			return err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, socketURL+handOverPath, nil)
		if err != nil {
			return err
		}
		// An owner that is starting or stopping does not answer, and is asked again.
		token, _ := e.home.Token(home.Operator)
		if response, err := askOwner(e.home, token, request); err == nil {
			_ = response.Body.Close()
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w, and does not hand it over", home.ErrTaken)
		case <-time.After(ownerRetryInterval):
		}
	}
}

// askOwner makes one attempt over the home's socket. It reads the whole answer,
// so that one cut off by the owner's death is a failure too.
func askOwner(h home.Home, token string, original *http.Request) (_ *http.Response, err error) {
	request := original.Clone(original.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	if original.GetBody != nil {
		request.Body, err = original.GetBody()
		if err != nil {
			return nil, err
		}
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return h.Dial(ctx) },
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// A backup may not fit in memory, so it is passed on as a stream.
	if request.URL.Path == api.BackupPath {
		return response, nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
