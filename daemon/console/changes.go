package console

import (
	"fmt"
	"net/http"
	"time"
)

const (
	minEventInterval = 500 * time.Millisecond
	// maxEventInterval is how soon a stream notices that its session has ended.
	maxEventInterval = time.Minute
)

// showPulse gives only what every page has: the pauses, and the count in the title. It asks no node.
func (c *Console) showPulse(r pageRequest) error { return c.show(r, page{name: pulsePage}) }

// streamChanges tells a page to fetch itself again after a commit.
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
