package mcp_test

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/mcp"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestStreamsDoNotHoldUpAStop(t *testing.T) {
	t.Parallel()
	g := gt.Start(t, gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL))
	send := func(method, path, body string) *bufio.Reader {
		r, err := http.NewRequestWithContext(t.Context(), method, g.URL+path, strings.NewReader(body))
		gt.Must(t, err)
		r.Header.Set("Authorization", "Bearer "+g.Token(t, home.Agent))
		r.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(r)
		gt.Must(t, err)
		t.Cleanup(func() { _ = response.Body.Close() })
		return bufio.NewReader(response.Body)
	}
	// The first stream is idle.
	send(http.MethodGet, mcp.SSEPath, "")

	// The second has stopped reading, with more answers due than the sockets hold.
	stalled := send(http.MethodGet, mcp.SSEPath, "")
	var endpoint string
	for !strings.HasPrefix(endpoint, "data: ") {
		var err error
		endpoint, err = stalled.ReadString('\n')
		gt.Must(t, err)
	}
	path := strings.TrimSpace(strings.TrimPrefix(endpoint, "data: "))
	for range 16 {
		send(http.MethodPost, path, `{"jsonrpc":"2.0","method":"ping","id":"`+strings.Repeat("x", 1<<20)+`"}`)
	}

	start := time.Now()
	if err := g.Stop(); err != nil || time.Since(start) > 15*time.Second {
		t.Errorf("the stop took %s: %v", time.Since(start), err)
	}
}
