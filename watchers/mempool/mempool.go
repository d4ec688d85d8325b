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
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/watchers"
)

const (
	name = watchers.Pending

	// Each report of health begins with one of these.
	seesBefore = "sees transactions before they are ordered, "
	seesAfter  = "sees transactions only after they are ordered, "

	reloadInterval = 250 * time.Millisecond
	// methodRetryInterval is how long it takes to notice that a node has gained a method.
	methodRetryInterval = 5 * time.Minute
)

// errUnusable marks a method that a node has, in a form that is of no use.
var errUnusable = errors.New("the method does not suit")

func isUnsupported(err error) bool {
	return errors.Is(err, chain.ErrUnsupported) || errors.Is(err, errUnusable)
}

type watcher struct {
	watchers.Chain
	queue  *queue
	public bool

	// pause is the last pause after a failure. It is zero once something works.
	pause    time.Duration
	resumeAt uint64 // the feed's next sequence number
}

// Run watches until ctx ends. It dials nothing while no address is watched on the chain.
func Run(ctx context.Context, c watchers.Chain) {
	run(ctx, c, c.Network.IsPublic())
}

func run(ctx context.Context, c watchers.Chain, public bool) {
	w := &watcher{Chain: c, queue: newQueue(ctx, c), public: public}
	defer w.queue.wait()
	for ctx.Err() == nil {
		// Starting anew with each set of addresses picks up what a new one already has pending.
		watched := c.Watched()
		session, cancel := context.WithCancel(ctx)
		go func() {
			defer cancel()
			w.awaitOtherAddresses(session, watched)
		}()
		if why := w.whyIdle(watched); why != "" {
			c.Health.ReportOff(c.Network, name, why)
			<-session.Done()
		}
		for session.Err() == nil {
			crash := c.Health.Shield(c.Network, name, func() { w.round(session) })
			if crash != nil {
				clock.Sleep(session, w.nextPause())
			}
		}
	}
}

// awaitOtherAddresses returns when the addresses to watch are no longer the given ones, or ctx ends.
func (w *watcher) awaitOtherAddresses(ctx context.Context, watched policy.Parties) {
	for clock.Sleep(ctx, reloadInterval) {
		if !slices.EqualFunc(watched, w.Watched(), sameParty) {
			return
		}
	}
}

func sameParty(a, b policy.Party) bool { return a.Address == b.Address && a.Safe == b.Safe }

// whyIdle says why there is nothing to do, if that is so.
func (w *watcher) whyIdle(watched policy.Parties) string {
	stack := w.Network.Stack
	switch {
	case len(watched) == 0:
		return "no wallet or Safe is watched on this chain"
	case stack.Pending == chain.SealedBlocks:
		return seesAfter + "in new blocks, which the block watcher reads: " + stack.Title + " has no public mempool"
	case stack.Pending == chain.ProposedBlocks:
		return seesAfter + "in proposed blocks, which the block watcher reads: " + stack.Title + " has no global mempool"
	case stack.Pending == chain.SequencerFeed && w.Network.Feed == "":
		return seesAfter + "in new blocks, which the block watcher reads: " + stack.Title + " has no mempool, and no feed is set"
	default:
		return ""
	}
}

// round watches until something breaks or a better source is worth another try.
func (w *watcher) round(ctx context.Context) {
	var err error
	switch {
	case w.Network.Stack.Pending == chain.SequencerFeed:
		err = w.followFeed(ctx)
	case w.Network.Stack.Pending == chain.PublicMempool && w.Network.WS != "":
		err = w.subscribeOrPoll(ctx)
	default:
		err = w.poll(ctx, methodRetryInterval, "")
	}
	if err == nil || ctx.Err() != nil {
		return
	}
	if isUnsupported(err) {
		const why = seesAfter + "in new blocks, which the block watcher reads: the node offers no usable way to see pending ones"
		w.Health.ReportOff(w.Network, name, why)
		clock.Sleep(ctx, methodRetryInterval)
		return
	}
	w.Health.ReportFailing(w.Network, name, err)
	clock.Sleep(ctx, w.nextPause())
}

// nextPause grows with each failure, but not so far that blindness is reported late.
func (w *watcher) nextPause() time.Duration {
	w.pause = max(min(2*w.pause, w.maxSilence()), w.Network.Poll)
	return w.pause
}

// maxSilence is how long a connection may be silent.
func (w *watcher) maxSilence() time.Duration { return w.Network.BlindAfter / 2 }

// expectsTraffic reports whether silence is a fault. On a chain that makes blocks on demand it is not.
func (w *watcher) expectsTraffic() bool { return w.Network.MaxHeadAge > 0 }
