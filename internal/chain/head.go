package chain

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/internal/shield"
)

const (
	headTimeout = 10 * time.Second
	// clockSlack is how far a chain's clock may be ahead of ours.
	clockSlack = time.Minute
	// A fetch starts when the one before it has ended, or has taken headOverlap. So a request
	// need not wait out another's round trip to a distant node, and a near one is not flooded.
	headOverlap    = 15 * time.Millisecond
	maxHeadFetches = 3
)

// headTracker lets concurrent requests share a fetch of the newest block, and remembers the newest that was seen.
type headTracker struct {
	// underWay holds a token for each fetch that has started and not ended.
	underWay chan struct{}

	mu sync.Mutex
	// last is the fetch that started last.
	last *headFetch
	// next is a fetch that has not started, so it can still be joined.
	next *headFetch
	seen seenHead
}

// seenHead is a head that an endpoint gave, and when. It is zero before the first.
type seenHead struct {
	head *Header
	at   time.Time
}

// headFetch is one fetch of the newest block. Its result is set when done is closed.
type headFetch struct {
	done  chan struct{}
	began time.Time
	head  *Header
	err   error
}

func (t *headTracker) newest() seenHead {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.seen
}

// record keeps a head that has passed the check against previous, unless a newer one has come since previous was read.
func (t *headTracker) record(head *Header, previous seenHead) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.seen.head == previous.head || head.isNewerThan(t.seen.head) {
		t.seen = seenHead{head: head, at: time.Now()}
	}
}

// Head returns the newest block among the endpoints. They are asked after Head
// was called, so a transaction that the caller saw mined is in it.
func (c *Client) Head(ctx context.Context) (*Header, error) {
	fetch := c.joinNextFetch(ctx)
	select {
	case <-fetch.done:
		return fetch.head, fetch.err
	case <-ctx.Done():
		// The caller may have waited behind another's fetch, whose failure names the endpoint.
		_, earlierErr := c.Health()
		return nil, fmt.Errorf("the newest block of %s: %w", c.Network.Name, cmp.Or(earlierErr, errTimeout))
	}
}

// joinNextFetch returns a fetch that has not started, and queues one if there is none.
func (c *Client) joinNextFetch(ctx context.Context) *headFetch {
	c.heads.mu.Lock()
	defer c.heads.mu.Unlock()
	if c.heads.next == nil {
		c.heads.next = &headFetch{done: make(chan struct{})}
		go c.fetchHead(context.WithoutCancel(ctx), c.heads.next, c.heads.last)
	}
	return c.heads.next
}

func (c *Client) fetchHead(ctx context.Context, fetch, previous *headFetch) {
	defer close(fetch.done)
	if previous != nil {
		select {
		case <-previous.done:
		case <-time.After(headOverlap - time.Since(previous.began)):
		}
	}
	c.heads.underWay <- struct{}{}
	defer func() { <-c.heads.underWay }()

	c.heads.mu.Lock()
	fetch.began = time.Now()
	c.heads.last = fetch
	c.heads.next = nil
	c.heads.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, headTimeout)
	// The context is left to run out, since a slow endpoint may still be answering when this returns.
	context.AfterFunc(ctx, cancel)
	attempt := func() (err error) {
		fetch.head, err = c.pollHeads(ctx)
		return err
	}
	fetch.err = shield.Do(func() error { return retry(ctx, isPermanent, attempt) })
	c.recordHealth(fetch.err)
}

// checkHead refuses the head of a node that has fallen behind, by the clock or by the head that was seen before.
func (c *Client) checkHead(head *Header, previous seenHead) error {
	if err := head.checkComplete(); err != nil {
		return err
	}
	maxAge := c.Network.MaxHeadAge
	if maxAge > 0 {
		if err := checkHeadAge(head, maxAge); err != nil {
			return err
		}
	}
	// Once the previous head is that old, the check of age takes over. So one false height cannot block the chain for good.
	isPreviousExpired := maxAge > 0 && time.Since(previous.at) > maxAge
	if previous.head == nil || isPreviousExpired {
		return nil
	}
	// A lower block with a later time is a reorganisation or a restarted dev chain, not lag.
	if head.Number < previous.head.Number && uint64(head.Time) <= previous.blockTime() {
		return fmt.Errorf("it lags: its newest block is %d, but block %d was already seen", head.Number, previous.head.Number)
	}
	return nil
}

func checkHeadAge(head *Header, maxAge time.Duration) error {
	age := head.age()
	if age > maxAge {
		return fmt.Errorf("it lags, or this machine's clock is fast: its newest block, %d, is %s old", head.Number, age.Round(time.Second))
	}
	// A block from the future would pass for fresh until its time had come, however long the node was stuck on it.
	if age < -maxAge {
		return fmt.Errorf("it is wrong, or this machine's clock is slow: its newest block, %d, is dated %s in the future",
			head.Number, age.Abs().Round(time.Second))
	}
	return nil
}

// blockTime returns when the head was made, in Unix seconds. A time far in the future counts only
// as the time when the head was seen, or else no lower block could ever be taken after it.
func (s seenHead) blockTime() uint64 {
	latestCredible := uint64(s.at.Add(clockSlack).Unix())
	if uint64(s.head.Time) > latestCredible {
		return uint64(s.at.Unix())
	}
	return uint64(s.head.Time)
}
