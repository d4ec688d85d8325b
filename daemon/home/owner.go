package home

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	ownerLock  = "owner.lock" // held by whichever process runs the engine
	daemonLock = "run.lock"   // held by run, from before it owns the home
	socketName = "owner.sock"

	// maxSocketPath is the shortest limit among the systems that we run on.
	maxSocketPath = 100
)

// ErrTaken reports that another process holds a lock of the home.
var ErrTaken = errors.New("another clearwatch is using this home")

// The system releases these locks when a process dies, so none is ever stale.

// Own makes this process the owner until release is called, or returns ErrTaken.
func (h Home) Own() (release func() error, err error) {
	lock := flock.New(h.path(ownerLock))
	if ok, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !ok {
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
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%w: clearwatch run is already running in %s", ErrTaken, h)
	} else if err != nil {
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

// Listen opens the socket through which other commands reach the owner. Only
// the owner may call it.
func (h Home) Listen() (listener net.Listener, err error) {
	path := h.path(socketName)
	if err := os.Remove(path); err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	if len(path) <= maxSocketPath {
		return net.Listen("unix", path)
	}
	// The path is too long for a socket, so the home gets a link to one elsewhere.
	dir, err := os.MkdirTemp("/tmp", "clearwatch-")
	if err != nil {
		return nil, err
	}
	short := filepath.Join(dir, socketName)
	if err = os.Symlink(short, path); err == nil {
		listener, err = net.Listen("unix", short)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return linkedListener{listener, path, dir}, nil
}

type linkedListener struct {
	net.Listener
	link, dir string
}

func (l linkedListener) Close() error {
	return errors.Join(os.Remove(l.link), l.Listener.Close(), os.Remove(l.dir))
}

// Dial connects to the owner.
func (h Home) Dial(ctx context.Context) (net.Conn, error) {
	path := h.path(socketName)
	if target, err := os.Readlink(path); err == nil {
		// A link that a killed owner left behind must not lead to a stranger's socket.
		if release, err := h.Own(); err == nil {
			return nil, errors.Join(os.ErrNotExist, os.Remove(path), release())
		}
		path = target
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}
