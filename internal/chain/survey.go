package chain

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/clearwatch/clearwatch/internal/shield"
)

const (
	// recentAge is a little over Ethereum's slot. A head that is older may be that of a stuck node.
	recentAge = 15 * time.Second
	// headGrace is how long a recent head waits for the other endpoints to better it.
	headGrace = 200 * time.Millisecond
	// lateTime is how long an endpoint that has missed that is not waited for. Its late answers still show who lags.
	lateTime = 5 * time.Second
)

// headAnswer is what one endpoint said when it was asked for its newest block.
type headAnswer struct {
	from int // the index of the endpoint
	head *Header
	err  error
}

// survey asks all endpoints for their newest block at once, so that it costs one
// round trip, and returns the newest of those. Of equal ones the config's order decides.
func (c *Client) survey(ctx context.Context) (*Header, error) {
	floor := c.heads.newest()
	arrivals := make(chan headAnswer, len(c.endpoints))
	var firstHeadAt atomic.Pointer[time.Time]
	for i, e := range c.endpoints {
		go func() {
			answer := c.askForHead(ctx, i, floor)
			now := time.Now()
			if answer.head != nil {
				firstHeadAt.CompareAndSwap(nil, &now)
				e.noteHeadDelay(now.Sub(*firstHeadAt.Load()))
			}
			arrivals <- answer
		}()
	}
	answers := c.gather(arrivals)

	var newest *Header
	var failure error
	for _, answer := range answers {
		if answer.head == nil {
			failure = moreHopeful(failure, answer.err)
		} else if newest == nil || answer.head.isNewerThan(newest) {
			newest = answer.head
		}
	}
	if newest == nil {
		return nil, cmp.Or(failure, fmt.Errorf("%s has no RPC endpoint", c.Network.Name))
	}
	for i, answer := range answers {
		c.endpoints[i].trails.Store(answer.head == nil || answer.head.Hash != newest.Hash)
	}
	return newest, nil
}

// gather returns the answers by endpoint. Once it has a head, it does not wait for an
// endpoint that is known to hang or be late, nor for any longer than headGrace if that head is recent.
func (c *Client) gather(arrivals <-chan headAnswer) []headAnswer {
	answers := make([]headAnswer, len(c.endpoints))
	awaited := map[int]bool{}
	for i, e := range c.endpoints {
		if !e.hangs.Load() && !e.isLate() {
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
			answers[answer.from] = answer
			delete(awaited, answer.from)
			hasHead = hasHead || answer.head != nil
			if graceOver == nil && answer.head != nil && answer.head.age() < recentAge {
				graceOver = time.After(headGrace)
			}
		}
		if hasHead && len(awaited) == 0 {
			break
		}
	}
	return answers
}

// noteHeadDelay takes how long after the first endpoint this one gave its head.
func (e *endpoint) noteHeadDelay(delay time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lateAt = time.Time{}
	if delay > headGrace {
		e.lateAt = time.Now()
	}
}

func (e *endpoint) isLate() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Since(e.lateAt) < lateTime
}

// askForHead may outlast the survey. A head that comes too late for it still shows the next survey who lags.
func (c *Client) askForHead(ctx context.Context, index int, floor sighting) headAnswer {
	e := c.endpoints[index]
	var head Header
	var text json.RawMessage
	call := &Call{Method: "eth_getBlockByNumber", Params: []any{"latest", false}, Result: &text}
	call.accept = func() error {
		if json.Unmarshal(text, &head) != nil {
			return errMalformed
		}
		head.UnknownFields = c.Network.unknownFields(&head, text)
		return c.checkHead(&head, floor)
	}
	err := shield.Do(func() error { return e.askUnlessHanging(ctx, call) })
	if err != nil {
		return headAnswer{from: index, err: fmt.Errorf("%s of %s: %s: %w", e.Label, c.Network.Name, call.Method, err)}
	}
	c.heads.note(&head, floor)
	return headAnswer{from: index, head: &head}
}

func (h *Header) isNewerThan(other *Header) bool {
	return cmp.Or(cmp.Compare(h.Number, other.Number), cmp.Compare(h.Time, other.Time)) > 0
}

// age is negative for a block that is dated in the future.
func (h *Header) age() time.Duration {
	const latestTime = 1 << 40 // seconds; time.Unix overflows near the end of int64
	return time.Since(time.Unix(int64(min(h.Time, latestTime)), 0))
}
