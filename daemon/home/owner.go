package home

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"
)

// The system releases these locks when a process dies, so none is ever stale.
const (
	// ownerLock is held by whichever process runs the engine.
	ownerLock = "owner.lock"
	// daemonLock is held by clearwatch run, from before it owns the home.
	daemonLock = "run.lock"
)

// ErrTaken reports that another process holds a lock of the home.
var ErrTaken = errors.New("another clearwatch is using this home")

// Own makes this process the owner until release is called, or returns ErrTaken.
func (h Home) Own() (release func() error, err error) {
	lock := flock.New(h.path(ownerLock))
	isLocked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !isLocked {
		return nil, ErrTaken
	}
	return lock.Unlock, nil
}

// ClaimForDaemon tells other commands to leave the home to this process. It
// returns ErrTaken if another daemon has claimed it.
func (h Home) ClaimForDaemon(ctx context.Context) (release func() error, err error) {
	// DaemonClaimed holds the lock for an instant, so one try could fail by chance.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	lock := flock.New(h.path(daemonLock))
	_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%w: clearwatch run is already running in %s", ErrTaken, h)
	}
	if err != nil {
		return nil, err
	}
	return lock.Unlock, nil
}

// DaemonClaimed reports whether a daemon owns the home, or is about to.
func (h Home) DaemonClaimed() bool {
	lock := flock.New(h.path(daemonLock))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
