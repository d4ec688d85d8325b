package chain

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	headTimeout = 10 * time.Second
	clockSlack  = time.Minute // by which a chain's clock may be ahead of ours
)

// heads lets concurrent requests share a fetch of the newest block.
type heads struct {
	fetching sync.Mutex // held by the one fetch that is under way

	mu     sync.Mutex
	next   *headFetch // has not started, so it can still be joined
	seen   *Header
	seenAt time.Time
}

type headFetch struct {
	done chan struct{}
	head *Header
	err  error
}

func (h *heads) newest() (*Header, time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seen, h.seenAt
}

// Head returns the newest block. The node is asked after Head was called, so a
// transaction that the caller saw mined is in it.
func (c *Client) Head(ctx context.Context) (*Header, error) {
	c.heads.mu.Lock()
	if c.heads.next == nil {
		c.heads.next = &headFetch{done: make(chan struct{})}
		go c.fetchHead(context.WithoutCancel(ctx), c.heads.next)
	}
	fetch := c.heads.next
	c.heads.mu.Unlock()

	select {
	case <-fetch.done:
		return fetch.head, fetch.err
	case <-ctx.Done():
		// It may have waited behind another's fetch, whose failure names the endpoint.
		_, earlier := c.Health()
		return nil, fmt.Errorf("the newest block of %s: %w", c.Network.Name, cmp.Or(earlier, errTimeout))
	}
}

func (c *Client) fetchHead(ctx context.Context, fetch *headFetch) {
	defer close(fetch.done)
	c.heads.fetching.Lock()
	defer c.heads.fetching.Unlock()

	c.heads.mu.Lock()
	c.heads.next = nil
	c.heads.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, headTimeout)
	defer cancel()
	var head *Header
	fetch.err = c.Batch(ctx, &Call{
		Method: "eth_getBlockByNumber", Params: []any{"latest", false}, Result: &head,
		accept: func() error {
			err := c.checkHead(head)
			if err != nil {
				head = nil // the next endpoint's answer must not inherit fields
			}
			return err
		},
	})
	if fetch.err == nil {
		fetch.head = head
		c.heads.mu.Lock()
		c.heads.seen, c.heads.seenAt = head, time.Now()
		c.heads.mu.Unlock()
	}
}

// checkHead refuses the head of a node that has fallen behind.
func (c *Client) checkHead(head *Header) error {
	if err := head.complete(); err != nil {
		return err
	}
	limit := c.Network.MaxHeadAge
	if age := time.Since(time.Unix(int64(head.Time), 0)); limit > 0 && age > limit {
		return fmt.Errorf("it lags, or this machine's clock is fast: its newest block, %d, is %s old", head.Number, age.Round(time.Second))
	}
	seen, seenAt := c.heads.newest()
	if seen == nil || limit > 0 && time.Since(seenAt) > limit {
		return nil // the age check has taken over, so one false height cannot block the chain for good
	}
	// A lower block with a later time is a reorganisation or a restarted dev chain, not lag.
	// A time far in the future would put that off for good, so it counts only as the time when it was seen.
	made := uint64(seen.Time)
	if made > uint64(seenAt.Add(clockSlack).Unix()) {
		made = uint64(seenAt.Unix())
	}
	if head.Number < seen.Number && uint64(head.Time) <= made {
		return fmt.Errorf("it lags: its newest block is %d, but block %d was already seen", head.Number, seen.Number)
	}
	return nil
}
