package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/metadata/registry"
	"github.com/clearwatch/clearwatch/verdict"
)

// The explorers' public endpoints.
const (
	SourcifyURL  = "https://sourcify.dev/server"
	EtherscanURL = "https://api.etherscan.io/v2/api"
)

// client follows no redirect, since one would tell another host the key.
var client = &http.Client{
	Timeout:       30 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Explorer is a service that knows the ABIs of verified contracts. Its errors
// hold neither its URL nor its key.
type Explorer struct {
	name, base, key string
	locate          func(base *url.URL, chainID string, address common.Address) (*url.URL, url.Values)
}

// Sourcify speaks version 2 of its API.
func Sourcify(base string) Explorer {
	locate := func(base *url.URL, chainID string, address common.Address) (*url.URL, url.Values) {
		return base.JoinPath("v2", "contract", chainID, address.Hex()), url.Values{"fields": {"abi,compilation.name,proxyResolution"}}
	}
	return Explorer{name: "Sourcify", base: base, locate: locate}
}

// Etherscan speaks version 2 of its API.
func Etherscan(base, key string) Explorer {
	locate := func(base *url.URL, chainID string, address common.Address) (*url.URL, url.Values) {
		return base, url.Values{
			"chainid": {chainID},
			"module":  {"contract"},
			"action":  {"getsourcecode"},
			"address": {address.Hex()},
			"apikey":  {key},
		}
	}
	return Explorer{name: "Etherscan", base: base, key: key, locate: locate}
}

// contract returns what the explorer knows. Even with errNotVerified, that may be an implementation.
func (e Explorer) contract(ctx context.Context, chainID uint64, address common.Address) (c Contract, err error) {
	base, err := url.Parse(e.base)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return c, errors.New("its URL must start with http:// or https://")
	}
	target, query := e.locate(base, strconv.FormatUint(chainID, 10), address)
	target.RawQuery = strings.TrimPrefix(base.RawQuery+"&"+query.Encode(), "&")
	// A free key allows fewer calls a second than following a proxy takes.
	return backoff.Retry(ctx, func() (Contract, error) {
		c, err := e.get(ctx, target)
		if err != nil && !errors.Is(err, errRateLimit) {
			err = backoff.Permanent(err)
		}
		return c, err
	}, backoff.WithMaxTries(4))
}

func (e Explorer) get(ctx context.Context, target *url.URL) (Contract, error) {
	request := &http.Request{Method: http.MethodGet, URL: target}
	response, err := client.Do(request.WithContext(ctx))
	if err != nil {
		return Contract{}, registry.WithoutURL(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxInput+1))
	switch {
	case err != nil:
		return Contract{}, registry.WithoutURL(err)
	case len(body) > MaxInput:
		return Contract{}, fmt.Errorf("the answer is larger than %d MiB", MaxInput>>20)
	case response.StatusCode == http.StatusTooManyRequests:
		return Contract{}, errRateLimit
	}
	return e.parseAnswer(response.StatusCode, body)
}

func (e Explorer) parseAnswer(statusCode int, body []byte) (Contract, error) {
	var refusal struct{ Status, Message, Address string }
	// An error may repeat the key, so it is taken out of anything but a success.
	if e.key != "" && (unmarshal(body, &refusal) != nil || refusal.Status != "1") {
		body = []byte(strings.ReplaceAll(string(body), e.key, "KEY"))
	}
	if statusCode == http.StatusOK {
		return ParseABI(body)
	}
	// An answer that is no JSON is reported by its status alone.
	_ = unmarshal(body, &refusal)
	// Sourcify's 404 names the contract. Any other comes from a wrong URL.
	if statusCode == http.StatusNotFound && refusal.Address != "" {
		return Contract{}, errNotVerified
	}
	reason := cmp.Or(refusal.Message, http.StatusText(statusCode))
	return Contract{}, fmt.Errorf("the explorer answered %d %s", statusCode, verdict.Quote(reason))
}
