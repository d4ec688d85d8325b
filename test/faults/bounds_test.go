//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// With the node held, requests pile up. Past the bound they must be refused at once, and those within it answered.
func TestAFloodIsPushedBack(t *testing.T) {
	t.Parallel()
	const (
		bound  = 512
		excess = 40
	)
	r := loaded(t, t.TempDir(), "")
	for name, over := range map[string]transport{"HTTP": r.overHTTP, "NATS": r.overNATS} {
		release := r.holdNode()
		var callers sync.WaitGroup
		refusals := make(chan error, bound+excess)
		for range bound + excess {
			callers.Go(func() {
				if _, err := r.ask(t.Context(), over, r.newNote(good), harmless); err != nil {
					refusals <- err
				}
			})
		}
		// If there are too few, the check below says so once the node is released.
		gt.Eventually(10*time.Second, func() bool { return len(refusals) >= excess })
		early := len(refusals)
		release()
		ended := time.Now()
		callers.Wait()
		close(refusals)
		// The usual load takes some of the places.
		const others = 20
		if early < excess || len(refusals) > excess+others {
			t.Errorf("over %s, %d were refused at once, and %d in all", name, early, len(refusals))
		}
		for refusal := range refusals {
			if err := says(refusal, fmt.Sprintf("over the limit of %d requests at once", bound)); err != nil {
				t.Fatalf("over %s: %v", name, err)
			}
		}
		r.check("a flood over "+name, ended)
	}
}

// holdNode keeps every request to the node waiting until release is called.
func (r *rig) holdNode() (release func()) {
	released := make(chan struct{})
	r.relay.OnRequest(func(_ http.ResponseWriter, request *http.Request, _ []relay.Call) bool {
		select {
		case <-released:
		case <-request.Context().Done():
		}
		return false
	})
	return func() { close(released) }
}
