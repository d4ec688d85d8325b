// Package mempool reports transactions before they are mined, as early as each
// chain shows them.
//
// It promises speed, not completeness: a transaction can reach a block without
// passing any mempool that we see. The block watcher is the one that misses nothing.
package mempool

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/watchers"
)

const (
	name = watchers.Pending

	// How each report of health begins.
	before = "sees transactions before they are ordered, "
	after  = "sees transactions only after they are ordered, "

	reloadCheck = 250 * time.Millisecond
	// askAgain is how long it takes to notice that a node has gained a method.
	askAgain = 5 * time.Minute
)

// errUnsuited marks a method that a node has, in a form that is of no use.
var errUnsuited = errors.New("the method does not suit")

func lacking(err error) bool {
	return errors.Is(err, chain.ErrUnsupported) || errors.Is(err, errUnsuited)
}

type watcher struct {
	watchers.Chain
	queue  *queue
	public bool

	pause    time.Duration // the last one after a failure; zero once something works
	resumeAt uint64        // the feed's next sequence number
}

// Run watches until ctx ends. It dials nothing while no address is watched on the chain.
func Run(ctx context.Context, c watchers.Chain) {
	w := &watcher{Chain: c, queue: newQueue(ctx, c), public: c.Network.IsPublic()}
	defer w.queue.wait()
	for ctx.Err() == nil {
		// Starting anew with each set of addresses picks up what a new one already has pending.
		watched := c.Watched()
		term, cancel := context.WithCancel(ctx)
		go func() {
			defer cancel()
			for sleep(term, reloadCheck) && slices.EqualFunc(watched, c.Watched(), sameParty) {
				continue
			}
		}()
		if why := w.idle(watched); why != "" {
			c.Health.Rests(c.Network, name, why)
			<-term.Done()
		}
		for term.Err() == nil {
			if c.Health.Shield(c.Network, name, func() { w.round(term) }) != nil {
				sleep(term, w.nextPause())
			}
		}
	}
}

func sameParty(a, b policy.Party) bool { return a.Address == b.Address && a.Safe == b.Safe }

// idle says why there is nothing to do, if that is so.
func (w *watcher) idle(watched policy.Parties) string {
	switch n := w.Network; {
	case len(watched) == 0:
		return "no wallet or Safe is watched on this chain"
	case n.Stack.Pending == chain.SealedBlocks:
		return after + "in new blocks, which the block watcher reads: " + n.Stack.Title + " has no public mempool"
	case n.Stack.Pending == chain.ProposedBlocks:
		return after + "in proposed blocks, which the block watcher reads: " + n.Stack.Title + " has no global mempool"
	case n.Stack.Pending == chain.SequencerFeed && n.Feed == "":
		return after + "in new blocks, which the block watcher reads: " + n.Stack.Title + " has no mempool, and no feed is set"
	default:
		return ""
	}
}

// round watches until something breaks or a better means is worth another try.
func (w *watcher) round(ctx context.Context) {
	var err error
	switch {
	case w.Network.Stack.Pending == chain.SequencerFeed:
		err = w.followFeed(ctx)
	case w.Network.Stack.Pending == chain.PublicMempool && w.Network.WS != "":
		err = w.subscribeOrPoll(ctx)
	default:
		err = w.poll(ctx, askAgain, "")
	}
	switch {
	case err == nil, ctx.Err() != nil:
	case lacking(err):
		w.Health.Rests(w.Network, name, after+"in new blocks, which the block watcher reads: the node offers no usable way to see pending ones")
		sleep(ctx, askAgain)
	default:
		w.Health.Fails(w.Network, name, err)
		sleep(ctx, w.nextPause())
	}
}

// nextPause grows with each failure, but not so far that blindness is reported late.
func (w *watcher) nextPause() time.Duration {
	w.pause = max(min(2*w.pause, w.patience()), w.Network.Poll)
	return w.pause
}

// patience is how long a connection may be silent.
func (w *watcher) patience() time.Duration { return w.Network.BlindAfter / 2 }

// busy reports whether silence is a fault. On a chain that makes blocks on demand it is not.
func (w *watcher) busy() bool { return w.Network.MaxHeadAge > 0 }

// sleep reports whether ctx outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
