package safe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/ethereum/go-ethereum/common/lru"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
)

const (
	pageSize  = 100
	maxAnswer = 16 << 20
	// maxRemembered is the largest answer that is kept for its ETag.
	maxRemembered = 1 << 20
)

// httpClient follows no redirect: it could carry the key to another host.
var httpClient = &http.Client{
	Timeout:       20 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// setupError is a failure that asking again soon will not cure.
type setupError struct{ error }

func (e setupError) Unwrap() error { return e.error }

func isSetupError(err error) bool {
	_, isSetup := errors.AsType[setupError](err)
	return isSetup
}

var (
	errNotFound   = setupError{errors.New("the Safe service has no such path (404); safe_api must be its URL up to and with /api")}
	errQuotaSpent = setupError{errors.New("the Safe service's monthly quota is spent (429); " +
		"set SAFE_API_KEY to a key with a larger one, or wait for it to reset")}
	errTooFast = errors.New("the Safe service is limiting the rate of our requests (429)")
)

// service is one Safe's line to the Safe Transaction Service. Its errors hold
// neither the URL nor any text of the service's, which could repeat the key.
type service struct {
	base  *url.URL
	key   string
	quota *quota

	answers lru.BasicLRU[string, answer] // the last answer for each URL
	// requests counts the requests that were answered since the watch last reset it.
	requests int
}

type answer struct {
	etag string
	body []byte
}

func (s *service) get(ctx context.Context, path string, query url.Values, into any) error {
	target := s.base.JoinPath(path)
	merged := target.Query()
	maps.Copy(merged, query)
	target.RawQuery = merged.Encode()
	body, err := s.fetch(ctx, target.String())
	if err == nil && json.Unmarshal(body, into) != nil {
		return errors.New("the Safe service's answer is not the JSON that it should be, so safe_api may be wrong")
	}
	return err
}

func (s *service) fetch(ctx context.Context, target string) ([]byte, error) {
	if s.quota.isPaused() {
		return nil, errTooFast
	}
	if err := s.quota.limiter.Wait(ctx); err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, setupError{errors.New("safe_api is not a URL")}
	}
	req.Header.Set("Accept", "application/json")
	if s.key != "" {
		req.Header.Set("Authorization", "Bearer "+s.key)
	}
	earlier, remembered := s.answers.Get(target)
	if remembered {
		req.Header.Set("If-None-Match", earlier.etag)
	}
	resp, err := httpClient.Do(req)
	if err != nil {
		return nil, fmt.Errorf("the Safe service cannot be reached: %w", chain.WithoutAddress(err))
	}
	defer resp.Body.Close()
	s.requests++
	s.quota.learn(resp.Header)

	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer+1))
	switch {
	case resp.StatusCode == http.StatusNotModified && remembered:
		return earlier.body, nil
	case resp.StatusCode != http.StatusOK:
		return nil, s.refusal(resp, body)
	case err != nil:
		return nil, fmt.Errorf("the Safe service's answer was cut short: %w", chain.WithoutAddress(err))
	case len(body) > maxAnswer:
		return nil, fmt.Errorf("the Safe service's answer is larger than the limit of %d MiB", maxAnswer>>20)
	}
	if etag := resp.Header.Get("ETag"); etag != "" && len(body) <= maxRemembered {
		s.answers.Add(target, answer{etag: etag, body: body})
	}
	return body, nil
}

func (s *service) refusal(resp *http.Response, body []byte) error {
	status := resp.StatusCode
	switch {
	case status == http.StatusUnauthorized && s.key == "":
		return setupError{errors.New("the Safe service wants an API key (401), and SAFE_API_KEY is not set")}
	case status == http.StatusUnauthorized:
		return setupError{errors.New("the Safe service refuses the API key in SAFE_API_KEY (401)")}
	case status == http.StatusNotFound:
		return errNotFound
	case status == http.StatusUnprocessableEntity:
		const codeCannotReadSafe = 50
		var reason struct{ Code int }
		if json.Unmarshal(body, &reason) == nil && reason.Code == codeCannotReadSafe {
			return errors.New("the Safe service cannot read the Safe from its own node (422)")
		}
		return setupError{errors.New("the Safe service refuses the Safe's address (422), " +
			"so safe_api may be no Safe Transaction Service")}
	case status == http.StatusTooManyRequests:
		monthly := bytes.Contains(bytes.ToLower(body), []byte("quota")) || resp.Header.Get("X-RateLimit-Remaining") == "0"
		s.quota.refused(resp.Header, monthly)
		if monthly {
			return errQuotaSpent
		}
		return errTooFast
	case status == http.StatusUnavailableForLegalReasons:
		return setupError{errors.New("the Safe service has banned this Safe (451)")}
	case status/100 == 3:
		return setupError{fmt.Errorf("the Safe service redirects (%d), which is not followed; safe_api may be out of date", status)}
	default:
		return fmt.Errorf("the Safe service answered with the status %d", status)
	}
}
