package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/fair"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// These limit the jobs that are in the stages. Further ones wait outside the queues, where jobTime does not run against them.
var (
	askedLimits   = fair.Limits{Total: 256, PerCaller: 192, PerWallet: 64}
	watchedLimits = fair.Limits{Total: 384, PerCaller: 192, PerWallet: 128}
)

const (
	// maxWalletRequests bounds one caller's unanswered requests for one wallet.
	maxWalletRequests = 512
	// MaxLargeBytes bounds one caller's unanswered large requests, each of which is in memory several times over.
	MaxLargeBytes = 16 << 20
	// admissionTime is how long a request may wait for a place in the stages.
	admissionTime = 20 * time.Second
)

// ErrBusy reports that a caller has too much under way.
var ErrBusy = errors.New("ask again shortly")

// admission decides whose job enters the stages next, so that one wallet's backlog never stands before another's job.
type admission struct {
	asked, watched *fair.Queue

	mu         sync.Mutex
	requests   map[fair.Share]int
	unanswered int            // the sum of requests
	largeBytes map[string]int // by caller
}

func newAdmission() *admission {
	return &admission{
		asked:      fair.NewQueue(askedLimits),
		watched:    fair.NewQueue(watchedLimits),
		requests:   map[fair.Share]int{},
		largeBytes: map[string]int{},
	}
}

// admit waits until a job of the given size may start. A watcher's job is never refused.
func (a *admission) admit(ctx context.Context, j *job.Job, size int) (leave func(), err error) {
	share := j.Share
	if !j.Source.CanAuthorise() {
		return a.watched.Acquire(ctx, share)
	}
	largeBytes := 0
	if size > request.SmallBytes {
		largeBytes = size
	}
	if err := a.addRequest(share, largeBytes); err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, admissionTime)
	defer cancel()
	release, err := a.asked.Acquire(waiting, share)
	if err != nil {
		a.removeRequest(share, largeBytes)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("%w: it waited %s behind earlier requests; %w", ErrUnavailable, admissionTime, ErrBusy)
	}
	return func() {
		release()
		a.removeRequest(share, largeBytes)
	}, nil
}

// addRequest counts a request against its caller's limits, or refuses it.
func (a *admission) addRequest(share fair.Share, largeBytes int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.requests[share] >= maxWalletRequests {
		return fmt.Errorf("%w: over the limit of %d requests at once for one wallet; %w", ErrUnavailable, maxWalletRequests, ErrBusy)
	}
	if a.largeBytes[share.Caller]+largeBytes > MaxLargeBytes {
		return fmt.Errorf("%w: over the limit of %d MiB of large requests at once; %w", ErrUnavailable, MaxLargeBytes>>20, ErrBusy)
	}
	a.requests[share]++
	a.unanswered++
	a.largeBytes[share.Caller] += largeBytes
	return nil
}

func (a *admission) removeRequest(share fair.Share, largeBytes int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.largeBytes[share.Caller] -= largeBytes
	a.unanswered--
	a.requests[share]--
	if a.requests[share] == 0 {
		delete(a.requests, share)
	}
}

// unansweredRequests leaves the watchers' jobs out, so that their backlog does not slow the commit of a request.
func (a *admission) unansweredRequests() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.unanswered
}
