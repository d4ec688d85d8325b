package chain

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/shield"
)

const (
	// recentAge is a little over Ethereum's slot. A head that is older may be that of a stuck node.
	recentAge = 15 * time.Second
	// headGrace is how long a recent head waits for another endpoint to give a newer one.
	headGrace = 200 * time.Millisecond
	// lateTime is how long an endpoint that has missed headGrace is not waited for. Its late answers still show who lags.
	lateTime = 5 * time.Second
)

// headAnswer is what one endpoint said when it was asked for its newest block.
type headAnswer struct {
	endpoint int // its index in the config
	head     *Header
	err      error
}

// pollHeads asks all endpoints for their newest block at once, so that it costs one round
// trip, and returns the newest of those. Among equal ones, the config's order decides.
func (c *Client) pollHeads(ctx context.Context) (*Header, error) {
	answers := c.collectHeads(c.requestHeads(ctx))

	var newest *Header
	var failure error
	for _, answer := range answers {
		if answer.head == nil {
			failure = preferTemporary(failure, answer.err)
		} else if newest == nil || answer.head.isNewerThan(newest) {
			newest = answer.head
		}
	}
	if newest == nil {
		return nil, cmp.Or(failure, c.noEndpointError())
	}
	for i, answer := range answers {
		hasNewest := answer.head != nil && answer.head.Hash == newest.Hash
		c.endpoints[i].isLagging.Store(!hasNewest)
	}
	return newest, nil
}

// requestHeads asks every endpoint in the background. The channel gets one answer from each, and has room for all.
func (c *Client) requestHeads(ctx context.Context) <-chan headAnswer {
	previous := c.heads.newest()
	arrivals := make(chan headAnswer, len(c.endpoints))
	var firstHeadAt atomic.Pointer[time.Time]
	for i, endpoint := range c.endpoints {
		go func() {
			head, err := c.askForHead(ctx, endpoint, previous)
			if head != nil {
				now := time.Now()
				firstHeadAt.CompareAndSwap(nil, &now)
				endpoint.recordHeadDelay(now.Sub(*firstHeadAt.Load()))
			}
			arrivals <- headAnswer{endpoint: i, head: head, err: err}
		}()
	}
	return arrivals
}

// collectHeads returns the answers by endpoint. Once it has a head, it does not wait for an endpoint
// that is known to hang or be late. If that head is recent, it waits for no endpoint longer than headGrace.
func (c *Client) collectHeads(arrivals <-chan headAnswer) []headAnswer {
	answers := make([]headAnswer, len(c.endpoints))
	awaited := map[int]bool{}
	for i, endpoint := range c.endpoints {
		if !endpoint.isHanging.Load() && !endpoint.isLate() {
			awaited[i] = true
		}
	}
	var graceOver <-chan time.Time
	hasHead := false
	for range c.endpoints {
		select {
		case <-graceOver:
			return answers
		case answer := <-arrivals:
			answers[answer.endpoint] = answer
			delete(awaited, answer.endpoint)
			hasHead = hasHead || answer.head != nil
			if graceOver == nil && answer.hasRecentHead() {
				graceOver = time.After(headGrace)
			}
		}
		if hasHead && len(awaited) == 0 {
			break
		}
	}
	return answers
}

func (a headAnswer) hasRecentHead() bool {
	return a.head != nil && a.head.age() < recentAge
}

// recordHeadDelay takes how long after the first endpoint this one gave its head.
func (e *endpoint) recordHeadDelay(delay time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if delay > headGrace {
		e.lateAt = time.Now()
	} else {
		e.lateAt = time.Time{}
	}
}

func (e *endpoint) isLate() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Since(e.lateAt) < lateTime
}

// askForHead may outlast the poll. A head that comes too late for it still shows the next poll who lags.
func (c *Client) askForHead(ctx context.Context, endpoint *endpoint, previous seenHead) (*Header, error) {
	var head Header
	var text json.RawMessage
	call := &Call{Method: "eth_getBlockByNumber", Params: []any{"latest", false}, Result: &text}
	call.validate = func() error {
		if json.Unmarshal(text, &head) != nil {
			return errMalformed
		}
		head.UnknownFields = c.Network.unknownFields(&head, text)
		return c.checkHead(&head, previous)
	}
	err := shield.Do(func() error { return endpoint.askUnlessHanging(ctx, call) })
	if err != nil {
		return nil, c.endpointError(endpoint, call.Method, err)
	}
	c.heads.record(&head, previous)
	return &head, nil
}
