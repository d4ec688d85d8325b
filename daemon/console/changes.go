package console

import (
	"fmt"
	"net/http"
	"time"
)

// These bound the time between two events of one stream.
const (
	minEventInterval = 500 * time.Millisecond
	maxEventInterval = 10 * time.Second
)

// streamChanges tells a page when to fetch itself again: after a commit, and now and then for its clocks.
func (c *Console) streamChanges(r pageRequest) error {
	r.writer.Header().Set("Content-Type", "text/event-stream")
	for c.sessions.isLive(r.session) {
		changed := c.Store.Changed()
		isConnected := r.sendEvent("data: changed\n\n")
		if !isConnected {
			return nil
		}
		time.Sleep(minEventInterval)
		select {
		case <-changed:
		case <-time.After(maxEventInterval):
		case <-r.Context().Done():
			return nil
		case <-c.Service.Closing():
			return nil
		}
	}
	return nil
}

// sendEvent reports whether the browser is still there.
func (r pageRequest) sendEvent(event string) bool {
	_, writeErr := fmt.Fprint(r.writer, event)
	flushErr := http.NewResponseController(r.writer).Flush()
	return writeErr == nil && flushErr == nil
}
