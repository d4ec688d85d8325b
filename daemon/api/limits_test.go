package api

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clearwatch/clearwatch/daemon/home"
)

// The figures in these tests are those of the manual's table of limits on requests.

func TestEachTokenHasItsOwnRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const perSecond = 3
		handler := newAccess(t, perSecond).Only(answerOK, home.Agent, home.Operator)
		expectASecondsWorth := func(role home.Role) {
			t.Helper()
			for i := range perSecond {
				if answer := send(handler, role, "GET /v1/status", ""); answer.Code != http.StatusOK {
					t.Errorf("request %d of the %s gets %d", i+1, role, answer.Code)
				}
			}
			expectError(t, send(handler, role, "GET /v1/status", ""), http.StatusTooManyRequests)
		}
		expectASecondsWorth(home.Agent)
		expectASecondsWorth(home.Operator)
		time.Sleep(time.Second)
		expectASecondsWorth(home.Agent)
	})
}

// admitAll admits so many of the agent's requests, and returns the release of the last.
func admitAll(t *testing.T, access *Access, count, size int) (release func()) {
	t.Helper()
	for i := range count {
		var err error
		release, err = access.Admit("agent", size)
		if err != nil {
			t.Fatalf("request %d of %d, of %d bytes: %v", i+1, count, size, err)
		}
	}
	return release
}

func TestATokenHasOnlySoMuchUnderWay(t *testing.T) {
	for name, tc := range map[string]struct {
		count int
		size  int
	}{
		"1,024 requests":           {count: 1024, size: 100},
		"1,024 requests of 32 KiB": {count: 1024, size: 32 << 10},
		"1,024 reads":              {count: 1024, size: 0},
		"16 MiB of large requests": {count: 16, size: 1 << 20},
		"16 MiB, just over 32 KiB": {count: 511, size: 32<<10 + 1},
	} {
		t.Run(name, func(t *testing.T) {
			access := newAccess(t, noRateLimit)
			release := admitAll(t, access, tc.count, tc.size)
			if _, err := access.Admit("agent", tc.size); err == nil {
				t.Error("one more is admitted")
			}
			if _, err := access.Admit("operator", tc.size); err != nil {
				t.Errorf("another token is refused: %v", err)
			}
			release()
			admitAll(t, access, 1, tc.size)
		})
	}
}

func TestWaitingReadsLeaveRoomForRequests(t *testing.T) {
	access := newAccess(t, noRateLimit)
	admitAll(t, access, 1024, 0)
	admitAll(t, access, 1024, 100)
}

func TestARefusedOrAnsweredRequestHoldsNothing(t *testing.T) {
	access := newAccess(t, noRateLimit)
	send(access.Only(answerOK, home.Agent), home.Agent, "POST /v1/check", "{}")
	admitAll(t, access, 16, 1<<20)
	if _, err := access.Admit("agent", 1<<20); err == nil {
		t.Fatal("17 MiB are admitted")
	}
	admitAll(t, access, 1024-16, 100)
}

// stalledRequest is a request of which only the start has arrived.
type stalledRequest struct {
	body   *io.PipeWriter
	answer chan *httptest.ResponseRecorder
}

// startStalled returns once the handler has read the given number of bytes, and waits for more.
func startStalled(t *testing.T, handler http.Handler, size int) stalledRequest {
	t.Helper()
	reader, writer := io.Pipe()
	stalled := stalledRequest{body: writer, answer: make(chan *httptest.ResponseRecorder, 1)}
	go func() { stalled.answer <- serve(handler, newRequest(home.Agent, "POST /v1/check", reader)) }()
	_, err := writer.Write(make([]byte, size))
	must(t, err)
	synctest.Wait()
	return stalled
}

func (s stalledRequest) finish(t *testing.T) *httptest.ResponseRecorder {
	t.Helper()
	must(t, s.body.Close())
	return <-s.answer
}

func TestTheOldestStalledBodyMakesRoom(t *testing.T) {
	for name, tc := range map[string]struct {
		count int
		size  int
	}{
		"1,024 bodies": {count: 1024, size: 1},
		"32 MiB":       {count: 32, size: 1 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				handler := newAccess(t, noRateLimit).Only(answerOK, home.Agent)
				oldest := startStalled(t, handler, tc.size)
				var others []stalledRequest
				for range tc.count {
					others = append(others, startStalled(t, handler, tc.size))
				}
				expectError(t, oldest.finish(t), http.StatusBadRequest)
				for i, other := range others {
					if answer := other.finish(t); answer.Code != http.StatusOK {
						t.Errorf("body %d gets %d %s", i+2, answer.Code, answer.Body)
					}
				}
			})
		})
	}
}
