package client

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// waitSeconds is how long one request waits for the operator. It is less than proxies commonly allow.
	waitSeconds = "25"
	// pollPause keeps Wait from spinning while a guard that is stopping answers at once.
	pollPause = 100 * time.Millisecond
)

// Verdict returns a stored verdict of any age. It says what was decided then, and is no licence to sign now.
func (c *Client) Verdict(ctx context.Context, id string) (*verdict.Verdict, error) {
	v, err := c.fetchVerdict(ctx, id, nil)
	if err != nil {
		return nil, err
	}
	if v.ID != id {
		return nil, fmt.Errorf("%w: it is verdict %s, not %s", ErrMismatch, v.ID, id)
	}
	return v, nil
}

// Wait returns the outcome of a review once the operator has decided, or the error of ctx if that ends first.
//
// If the request had WillRetry, a safe outcome means: ask again. Otherwise pass the outcome to [Request.AuthorisedBy] before signing.
func (c *Client) Wait(ctx context.Context, id string) (*verdict.Verdict, error) {
	for {
		newest, err := c.fetchVerdict(ctx, id, url.Values{"wait": {waitSeconds}})
		if err != nil {
			return nil, err
		}
		if !newest.AsksOperator() {
			return c.verifiedOutcome(ctx, id, newest)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pollPause):
		}
	}
}

// verifiedOutcome follows an outcome back to the verdict with the id, so that the approval of another request cannot pass for it.
func (c *Client) verifiedOutcome(ctx context.Context, id string, outcome *verdict.Verdict) (*verdict.Verdict, error) {
	for link := outcome; link.ID != id && link.Supersedes != id; {
		if link.Supersedes == "" {
			return nil, fmt.Errorf("%w: verdict %s does not follow from %s", ErrMismatch, outcome.ID, id)
		}
		var err error
		link, err = c.Verdict(ctx, link.Supersedes)
		if err != nil {
			return nil, err
		}
	}
	if !outcome.Authorises {
		return outcome, nil
	}
	if err := checkAuthority(outcome); err != nil {
		return nil, err
	}
	return outcome, nil
}

// Status says what has become of a verdict. The guard does not sign that, so it can be a reason to stop, but never one to sign.
func (c *Client) Status(ctx context.Context, id string) (verdict.Status, error) {
	answer, err := c.conn.Get(ctx, verdictPath(id), url.Values{"state": {"true"}})
	if err != nil {
		return verdict.Status{}, err
	}
	var status verdict.Status
	if err := json.Unmarshal(answer, &status); err != nil {
		return verdict.Status{}, fmt.Errorf("read the guard's answer: %w", err)
	}
	if status.VerdictID != id {
		return verdict.Status{}, fmt.Errorf("%w: the status is that of %s, not %s", ErrMismatch, verdict.Quote(status.VerdictID), id)
	}
	return status, nil
}

func (c *Client) fetchVerdict(ctx context.Context, id string, query url.Values) (*verdict.Verdict, error) {
	sealed, err := c.conn.Get(ctx, verdictPath(id), query)
	if err != nil {
		return nil, err
	}
	return c.openVerdict(sealed)
}
