//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/test/relay"
)

// With the node held, requests pile up. Past the bound they must be refused at once, and those within it answered.
func TestAFloodIsPushedBack(t *testing.T) {
	t.Parallel()
	const bound, excess = 512, 40
	r := loaded(t, t.TempDir(), "")
	for name, over := range map[string]transport{"HTTP": r.overHTTP, "NATS": r.overNATS} {
		release := make(chan struct{})
		r.relay.OnRequest(func(_ http.ResponseWriter, request *http.Request, _ []relay.Call) bool {
			select {
			case <-release:
			case <-request.Context().Done():
			}
			return false
		})
		var callers sync.WaitGroup
		refusals := make(chan error, bound+excess)
		for range bound + excess {
			callers.Go(func() {
				if _, err := r.ask(t.Context(), over, r.newNote(good), harmless); err != nil {
					refusals <- err
				}
			})
		}
		for giveUp := time.Now().Add(10 * time.Second); len(refusals) < excess && time.Now().Before(giveUp); {
			time.Sleep(10 * time.Millisecond)
		}
		early := len(refusals)
		close(release)
		ended := time.Now()
		callers.Wait()
		close(refusals)
		const others = 20 // the usual load takes some of the places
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
