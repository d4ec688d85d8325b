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

// bodyOf reads one byte past the limit, for the parser to refuse.
func bodyOf(r *http.Request) ([]byte, error) {
	if r.ContentLength > request.MaxBytes {
		return nil, request.ErrTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, request.MaxBytes+1))
	if err != nil {
		return nil, &request.Error{Cause: errors.New("the request's body was cut short")}
	}
	return body, nil
}

// uploadPool receives one token's bodies. Past its bounds it drops the oldest, and never refuses the newest:
// several agents may share the token, and the one that stalls must not lock out the one that does not.
type uploadPool struct {
	mu    sync.Mutex
	open  []*upload // oldest first
	bytes int
}

// upload is one body that is still arriving.
type upload struct {
	pool       *uploadPool
	body       io.Reader
	connection *http.ResponseController
	// The pool's mutex guards these.
	bytes     int
	isDropped bool
}

// receive puts a request's body into memory, and returns its size. Each route refuses what is over its own limit.
func (p *uploadPool) receive(w http.ResponseWriter, r *http.Request) (size int, err error) {
	if r.ContentLength == 0 {
		return 0, nil
	}
	limit := int64(request.MaxBytes)
	if r.URL.Path == mcp.StreamablePath || r.URL.Path == mcp.MessagesPath {
		limit = mcp.MaxMessage
	}
	if r.URL.Path == checkPath && r.ContentLength > limit {
		// That route refuses such a body without reading it.
		return 0, nil
	}
	incoming := &upload{pool: p, body: io.LimitReader(r.Body, limit+1), connection: http.NewResponseController(w)}
	p.add(incoming)
	body, err := io.ReadAll(incoming)
	wasDropped := p.finish(incoming)
	if err != nil || wasDropped {
		return 0, errCutShort
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	return len(body), nil
}

// Read counts the bytes as they arrive, since a length that is only announced costs nothing.
func (u *upload) Read(buffer []byte) (int, error) {
	n, err := u.body.Read(buffer)
	pool := u.pool
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if u.isDropped {
		return n, errCutShort
	}
	u.bytes += n
	pool.bytes += n
	for pool.bytes > maxUploadBytes {
		oldestWithBytes := slices.IndexFunc(pool.open, func(other *upload) bool { return other.bytes > 0 })
		pool.drop(oldestWithBytes)
	}
	return n, err
}

func (p *uploadPool) add(incoming *upload) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = append(p.open, incoming)
	if len(p.open) > maxUploads {
		p.drop(0)
	}
}

func (p *uploadPool) finish(finished *upload) (wasDropped bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if finished.isDropped {
		return true
	}
	p.remove(slices.Index(p.open, finished))
	return false
}

// drop wakes an upload's reader with an error. The caller holds the mutex.
func (p *uploadPool) drop(i int) {
	p.open[i].isDropped = true
	// This fails only if the connection has gone.
	_ = p.open[i].connection.SetReadDeadline(time.Now())
	p.remove(i)
}

// remove takes an upload off the books. The caller holds the mutex.
func (p *uploadPool) remove(i int) {
	p.bytes -= p.open[i].bytes
	p.open = slices.Delete(p.open, i, i+1)
}
