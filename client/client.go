// Package client asks a clearwatch guard before a wallet signs.
//
// It takes no answer on trust. It checks each verdict's proof against the guard's DID, over the bytes that arrived. For a
// verdict that authorises, it also checks the expiry, the chain, the signer, and a hash that it computes itself.
//
// [Client.SignerFn] guards a go-ethereum signer. For anything else, call [Client.Authorise], and sign only if it returns no error.
// Use each verdict for one signature: the client keeps no record of those that were used.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// DefaultReviewWait is how long the operator has to decide, unless [Options.ReviewWait] says otherwise.
const DefaultReviewWait = time.Minute

// Options say which guard to ask.
type Options struct {
	URL   string // such as http://127.0.0.1:7730
	Token string // the content of agent.token in the guard's home
	DID   string // the guard's identity, as clearwatch status shows it
	// InsecureAnyDID takes the place of DID. Whoever can answer at the URL can then authorise anything.
	InsecureAnyDID bool
	// ReviewWait bounds how long Authorise and SignerFn wait for the operator. If it is negative, they do not wait.
	ReviewWait time.Duration
	HTTP       *http.Client // nil for the default
}

// Client asks one guard, and verifies what it answers. It is safe for concurrent use.
type Client struct {
	conn       Conn
	did        string // empty to accept any
	reviewWait time.Duration
}

// New checks the options. It does not contact the guard.
func New(options Options) (*Client, error) {
	if _, err := baseURL(options.URL); err != nil {
		return nil, err
	}
	// A value that was read from a file ends with a newline.
	token := strings.TrimSpace(options.Token)
	did := strings.TrimSpace(options.DID)
	if token == "" {
		return nil, errors.New("the token is missing; give the content of agent.token in the guard's home")
	}
	if did == "" && !options.InsecureAnyDID {
		return nil, errors.New("the guard's DID is missing; clearwatch status shows it")
	}
	if _, err := proof.PublicKey(did); did != "" && err != nil {
		return nil, fmt.Errorf("the guard's DID is %w; clearwatch status shows it", err)
	}
	return &Client{
		conn:       Conn{URL: options.URL, Token: token, HTTP: options.HTTP},
		did:        did,
		reviewWait: cmp.Or(options.ReviewWait, DefaultReviewWait),
	}, nil
}

// Check returns the verdict on a request, whatever its decision. The request may be signed only if the verdict's Authorises is set.
func (c *Client) Check(ctx context.Context, request Request) (*verdict.Verdict, error) {
	asked, err := request.prepare()
	if err != nil {
		return nil, err
	}
	body, err := asked.encode()
	if err != nil {
		return nil, err
	}
	sealed, err := c.conn.Check(ctx, body)
	if err != nil {
		return nil, err
	}
	v, err := c.openVerdict(sealed)
	if err != nil {
		return nil, err
	}
	if err := asked.checkAnswer(v); err != nil {
		return nil, err
	}
	return v, nil
}

// Authorise returns a verdict that lets the request be signed now, or else an error. If the guard says no, that is a [*StopError].
//
// It asks with WillRetry. On a review it waits for the operator, for at most [Options.ReviewWait], and asks again if they approve.
// If the review is still open after that, a later call joins it, so the operator is not asked twice.
func (c *Client) Authorise(ctx context.Context, request Request) (*verdict.Verdict, error) {
	request.WillRetry = true
	v, err := c.Check(ctx, request)
	if err != nil {
		return nil, err
	}
	if v.AsksOperator() {
		v, err = c.retryOnApproval(ctx, request, v)
	}
	if err != nil {
		return nil, err
	}
	if !v.Authorises {
		return nil, &StopError{Verdict: v}
	}
	return v, nil
}

// retryOnApproval returns the answer to a second check if the operator approves in time, and otherwise the verdict that stops it.
func (c *Client) retryOnApproval(ctx context.Context, request Request, review *verdict.Verdict) (*verdict.Verdict, error) {
	waiting, cancel := context.WithTimeout(ctx, c.reviewWait)
	defer cancel()
	outcome, err := c.Wait(waiting, review.ID)
	isTimeUp := err != nil && waiting.Err() != nil && ctx.Err() == nil
	if isTimeUp {
		return review, nil
	}
	if err != nil {
		return nil, err
	}
	// A watcher's verdict means that the request has been sent by other means, so asking again could pay twice.
	if outcome.Decision != verdict.Safe || outcome.Source.IsWatcher() {
		return outcome, nil
	}
	return c.Check(ctx, request)
}
