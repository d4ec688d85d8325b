package gate

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/jsonrpc"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxHolds bounds each agent's held calls. It is a small part of the requests that a token
// may have under way, so that held ones leave room for others.
const maxHolds = 64

// judgeFunc asks for the verdict on a call. After an approval it is called again.
type judgeFunc func() (json.RawMessage, error)

// admit reports whether a verdict authorises a call, which then counts as sent and must be relayed. Otherwise it sets the call's error.
// A call that is stopped for review is held while the operator decides.
func (g *Gate) admit(ctx context.Context, c *jsonrpc.Call, judge judgeFunc) bool {
	v, err := g.judgeAndHold(ctx, judge)
	if errors.Is(err, guard.ErrOutOfScope) {
		c.Error = jsonrpc.NewError(jsonrpc.Rejected, "not sent: %v", err)
		return false
	}
	if _, isInput := errors.AsType[*request.Error](err); isInput {
		c.Error = jsonrpc.NewError(jsonrpc.InvalidParams, "not sent: %v", err)
		return false
	}
	if err != nil {
		if !errors.Is(err, pipeline.ErrUnavailable) && ctx.Err() == nil {
			g.Log.Error("the gate could not judge a transaction", "err", err)
		}
		c.Error = jsonrpc.NewError(jsonrpc.InternalError, "not sent, as it could not be judged: %v", err)
		return false
	}
	if !v.Authorises {
		c.Error = jsonrpc.Stopped("not sent", v)
	}
	return v.Authorises
}

func (g *Gate) judgeAndHold(ctx context.Context, judge judgeFunc) (*verdict.Verdict, error) {
	for {
		// Nothing is sent for a caller that has left, and an approval then stays for its retry.
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		v, err := decode(judge())
		if err != nil || v.Decision != verdict.Review {
			return v, err
		}
		outcome, err := g.awaitOperator(ctx, v)
		switch {
		case err != nil:
			return nil, err
		case outcome.Decision != verdict.Safe:
			return outcome, nil
		case outcome.Source != verdict.ByOperator:
			// A retry has passed on its own, and so this call must not.
			return v, nil
		}
	}
}

// awaitOperator returns what has become of a review. That is the review itself if the hold ends first, or if there is no room for it.
func (g *Gate) awaitOperator(ctx context.Context, review *verdict.Verdict) (*verdict.Verdict, error) {
	end, _ := ctx.Value(holdEndKey{}).(time.Time)
	wait := time.Until(end)
	if wait <= 0 {
		return review, nil
	}
	held, cancel := context.WithCancel(ctx)
	defer cancel()
	own := &hold{reviewID: review.ID, agent: guard.ScopeOf(ctx).Agent, end: cancel}
	if !g.holds.add(own) {
		return review, nil
	}
	defer g.holds.remove(own)
	outcome, err := decode(g.Service.Verdict(held, request.VerdictQuery{ID: review.ID, Wait: &wait}))
	if held.Err() != nil || errors.Is(err, store.ErrNotOpen) {
		return review, nil
	}
	return outcome, err
}

func decode(sealed json.RawMessage, err error) (*verdict.Verdict, error) {
	if err != nil {
		return nil, err
	}
	v := new(verdict.Verdict)
	return v, json.Unmarshal(sealed, v)
}

type holdEndKey struct{}

// withHoldEnd returns a request's context, with the time until which its calls may be held. All calls of a batch share that time,
// as they share the client's time-out. A large request is not held, because a few would take all of a token's room for such requests.
func (g *Gate) withHoldEnd(r *http.Request) context.Context {
	if r.ContentLength > request.SmallBytes || r.Header.Get("Prefer") == jsonrpc.PreferNoHold {
		return r.Context()
	}
	return context.WithValue(r.Context(), holdEndKey{}, time.Now().Add(g.Hold))
}

// hold is a call that waits for the operator.
type hold struct {
	reviewID string
	agent    string
	end      context.CancelFunc
}

// holds has at most one hold for each review.
type holds struct {
	mu       sync.Mutex
	byReview map[string]*hold
}

// add reports whether there is room. A retry ends the hold of the call before it, whose client may have given up unnoticed.
func (h *holds) add(fresh *hold) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	earlier := h.byReview[fresh.reviewID]
	others := 0
	for _, held := range h.byReview {
		if held.agent == fresh.agent && held != earlier {
			others++
		}
	}
	if others >= maxHolds {
		return false
	}
	if earlier != nil {
		earlier.end()
	}
	if h.byReview == nil {
		h.byReview = map[string]*hold{}
	}
	h.byReview[fresh.reviewID] = fresh
	return true
}

func (h *holds) remove(ended *hold) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byReview[ended.reviewID] == ended {
		delete(h.byReview, ended.reviewID)
	}
}
