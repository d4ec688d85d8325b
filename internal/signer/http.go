package signer

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"golang.org/x/sync/semaphore"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
)

// Listen opens a port on loopback, and refuses any other address.
func Listen(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || !isLoopback(host) {
		return nil, errors.New("the signer listens only on loopback, such as 127.0.0.1:7731; from another machine, use a tunnel")
	}
	if strings.EqualFold(host, "localhost") {
		// A name could resolve to anything.
		host = "127.0.0.1"
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// Handler returns the signer's routes.
func (s *Signer) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{chain}", s.serveWallet)
	mux.HandleFunc("POST /{chain}/{$}", s.serveWallet)
	mux.HandleFunc("GET "+StatusPath, s.serveStatus)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		failure := jsonrpc.NewError(jsonrpc.InvalidRequest, "the signer takes a POST at /<chain name>, such as /base")
		jsonrpc.WriteError(w, http.StatusNotFound, failure)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A web page can aim a browser here, either directly (an Origin) or by pointing its own name here (a foreign Host).
		if r.Header["Origin"] != nil || !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
			failure := jsonrpc.NewError(jsonrpc.Rejected, "the signer serves no web page, and no Host but localhost or a loopback address")
			jsonrpc.WriteError(w, http.StatusForbidden, failure)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// caller is one HTTP request of an agent's.
type caller struct {
	*Signer
	token   string
	chainID uint64
	daemon  *client.Client
	gate    endpoint
	// holdUntil bounds the wait for the operator, over all calls of the request.
	holdUntil time.Time
	// gone is closed once the agent has hung up, or has been answered.
	gone <-chan struct{}
}

// route is a chain's name, as it was asked for with a token.
type route struct{ token, chain string }

func (s *Signer) serveWallet(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	c, err := s.admit(ctx, route{token: presentedToken(r), chain: r.PathValue("chain")})
	if err != nil {
		refuseCaller(w, err)
		return
	}
	stored, _ := s.underWay.LoadOrStore(c.token, semaphore.NewWeighted(maxUnderWay))
	underWay := stored.(*semaphore.Weighted)
	if !underWay.TryAcquire(1) {
		failure := jsonrpc.NewError(jsonrpc.InternalError,
			"%s: over the limit of %d requests at once; ask again shortly", noAnswer, maxUnderWay)
		jsonrpc.WriteError(w, http.StatusTooManyRequests, failure)
		return
	}
	defer underWay.Release(1)
	jsonrpc.Serve(w, r, func(calls []*jsonrpc.Call) {
		c.answer(ctx, calls)
		// This comes before the answer is written, because a caller that has read it hangs up too.
		s.outbox.settle(c)
	})
}

// admit has the gate check the token, and name the chain's id. That is remembered, as the daemon sees the token again with every call.
func (s *Signer) admit(ctx context.Context, to route) (*caller, error) {
	if to.token == "" {
		message := "the token is missing; give the agent's token as a Bearer token, or as the URL's password"
		return nil, &client.APIError{Status: http.StatusUnauthorized, Message: message}
	}
	daemon, err := client.New(client.Options{URL: s.URL, DID: s.DID, Token: to.token, HTTP: s.http})
	if err != nil {
		return nil, err
	}
	gate := endpoint{name: "the daemon", url: s.URL + "/rpc/" + url.PathEscape(to.chain), token: to.token, http: s.http}
	chainID, isKnown := s.chains.Get(to)
	if !isKnown {
		if err := gate.call(ctx, (*hexutil.Uint64)(&chainID), "eth_chainId"); err != nil {
			return nil, err
		}
		s.chains.Add(to, chainID)
	}
	c := &caller{Signer: s, token: to.token, chainID: chainID, daemon: daemon, gate: gate, gone: ctx.Done()}
	c.holdUntil = time.Now().Add(s.Hold)
	return c, nil
}

// refuseCaller passes on the status with which the daemon refused a token or a chain.
func refuseCaller(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if failure, isHTTP := errors.AsType[*client.APIError](err); isHTTP {
		status = failure.Status
	}
	if failure, isRPC := errors.AsType[*jsonrpc.Error](err); isRPC && failure.Code == jsonrpc.InvalidRequest {
		status = http.StatusNotFound
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="clearwatch"`)
	}
	jsonrpc.WriteError(w, status, asReply(noAnswer, err))
}

// presentedToken returns a request's Bearer token, or else the password of Basic.
func presentedToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		_, token, _ = r.BasicAuth()
	}
	return strings.TrimSpace(token)
}

func (c *caller) hasGone() bool {
	select {
	case <-c.gone:
		return true
	default:
		return false
	}
}
