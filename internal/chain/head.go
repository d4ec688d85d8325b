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
	clockSlack  = time.Minute // by which a chain's clock may be ahead of ours
)

// heads lets concurrent requests share a fetch of the newest block.
type heads struct {
	fetching sync.Mutex // held by the one fetch that is under way

	mu   sync.Mutex
	next *headFetch // has not started, so it can still be joined
	seen sighting
}

// sighting is a head that an endpoint gave, and when. It is zero before the first.
type sighting struct {
	head *Header
	at   time.Time
}

type headFetch struct {
	done chan struct{}
	head *Header
	err  error
}

func (h *heads) newest() sighting {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seen
}

// note keeps a head that has passed the check against floor, unless a newer one has come since floor was read.
func (h *heads) note(head *Header, floor sighting) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.seen.head == floor.head || head.isNewerThan(h.seen.head) {
		h.seen = sighting{head: head, at: time.Now()}
	}
}

// Head returns the newest block among the endpoints. They are asked after Head
// was called, so a transaction that the caller saw mined is in it.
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
	// It is left to run out, since a slow endpoint may still be answering when this returns.
	context.AfterFunc(ctx, cancel)
	fetch.err = shield.Do(func() error {
		return retry(ctx, isIncurable, func() (err error) {
			fetch.head, err = c.survey(ctx)
			return err
		})
	})
	c.noteOutcome(fetch.err)
}

// checkHead refuses the head of a node that has fallen behind, by the clock or by the head that was seen before.
func (c *Client) checkHead(head *Header, seen sighting) error {
	if err := head.complete(); err != nil {
		return err
	}
	limit, age := c.Network.MaxHeadAge, head.age()
	if limit > 0 && age > limit {
		return fmt.Errorf("it lags, or this machine's clock is fast: its newest block, %d, is %s old", head.Number, age.Round(time.Second))
	}
	// Such a block would pass for fresh until its time had come, however long the node was stuck on it.
	if limit > 0 && age < -limit {
		return fmt.Errorf("it is wrong, or this machine's clock is slow: its newest block, %d, is dated %s in the future",
			head.Number, age.Abs().Round(time.Second))
	}
	if seen.head == nil || limit > 0 && time.Since(seen.at) > limit {
		return nil // the age check has taken over, so one false height cannot block the chain for good
	}
	// A lower block with a later time is a reorganisation or a restarted dev chain, not lag.
	// A time far in the future would put that off for good, so it counts only as the time when it was seen.
	made := uint64(seen.head.Time)
	if made > uint64(seen.at.Add(clockSlack).Unix()) {
		made = uint64(seen.at.Unix())
	}
	if head.Number < seen.head.Number && uint64(head.Time) <= made {
		return fmt.Errorf("it lags: its newest block is %d, but block %d was already seen", head.Number, seen.head.Number)
	}
	return nil
}
