package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/mcp"
)

// These bound one token's bodies that have not arrived in full.
const (
	maxUploads     = 1024
	maxUploadBytes = 32 << 20
)

var errCutShort = errors.New("the request's body was cut short, or came too slowly")

// uploads receives one token's bodies. Past its bounds it drops the oldest, and never refuses the newest:
// several agents may share the token, and the one that stalls must not lock out the one that does not.
type uploads struct {
	mu    sync.Mutex
	open  []*upload // oldest first
	bytes int
}

type upload struct {
	pool       *uploads
	body       io.Reader
	connection *http.ResponseController
	// The pool's mutex guards these.
	bytes     int
	isDropped bool
}

// receive puts a request's body into memory, and returns its size. Each route refuses what is over its own limit.
func (u *uploads) receive(w http.ResponseWriter, r *http.Request) (size int, err error) {
	if r.ContentLength == 0 {
		return 0, nil
	}
	limit := int64(request.MaxBytes)
	if r.URL.Path == mcp.StreamablePath || r.URL.Path == mcp.MessagesPath {
		limit = mcp.MaxMessage
	}
	if r.URL.Path == checkPath && r.ContentLength > limit {
		return 0, nil // That route refuses it unread.
	}
	next := &upload{pool: u, body: io.LimitReader(r.Body, limit+1), connection: http.NewResponseController(w)}
	u.add(next)
	body, err := io.ReadAll(next)
	isDropped := u.remove(next)
	if err != nil || isDropped {
		return 0, errCutShort
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return len(body), nil
}

// Read counts the bytes as they arrive, since a length that is only announced costs nothing.
func (up *upload) Read(buffer []byte) (int, error) {
	n, err := up.body.Read(buffer)
	u := up.pool
	u.mu.Lock()
	defer u.mu.Unlock()
	if up.isDropped {
		return n, errCutShort
	}
	up.bytes += n
	u.bytes += n
	for u.bytes > maxUploadBytes {
		u.drop(slices.IndexFunc(u.open, func(other *upload) bool { return other.bytes > 0 }))
	}
	return n, err
}

func (u *uploads) add(up *upload) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.open = append(u.open, up)
	if len(u.open) > maxUploads {
		u.drop(0)
	}
}

func (u *uploads) remove(up *upload) (wasDropped bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if up.isDropped {
		return true
	}
	u.forget(slices.Index(u.open, up))
	return false
}

// drop wakes an upload's reader with an error.
func (u *uploads) drop(i int) {
	u.open[i].isDropped = true
	_ = u.open[i].connection.SetReadDeadline(time.Now()) // It fails only if the connection has gone.
	u.forget(i)
}

func (u *uploads) forget(i int) {
	u.bytes -= u.open[i].bytes
	u.open = slices.Delete(u.open, i, i+1)
}
