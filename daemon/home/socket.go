package home

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
)

const (
	socketName = "owner.sock"

	// maxSocketPath is the shortest limit among the systems that we run on.
	maxSocketPath = 100
)

// Listen opens the socket through which other commands reach the owner. Only
// the owner may call it.
func (h Home) Listen() (net.Listener, error) {
	path := h.path(socketName)
	if err := os.Remove(path); err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	if len(path) > maxSocketPath {
		return listenThroughLink(path)
	}
	return net.Listen("unix", path)
}

// listenThroughLink serves a path that is too long for a socket. It makes that path a link to a socket elsewhere.
func listenThroughLink(link string) (net.Listener, error) {
	dir, err := os.MkdirTemp("/tmp", "clearwatch-")
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(dir, socketName)
	if err := os.Symlink(socket, link); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return linkedListener{Listener: listener, link: link, dir: dir}, nil
}

// linkedListener removes its link and its socket's folder when it closes.
type linkedListener struct {
	net.Listener
	link string
	dir  string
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
