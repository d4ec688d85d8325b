package daemon_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// scrape returns the value of each of our series, once Prometheus's parser and linter have passed the page.
func scrape(t *testing.T, g *gt.Guard) map[string]float64 {
	t.Helper()
	status, page := send(t, g, "GET /metrics", "")
	problems, err := promlint.New(strings.NewReader(page)).Lint()
	if status != http.StatusOK || err != nil || len(problems) > 0 || strings.Contains(page, "127.0.0.1") || strings.Contains(page, "secret") {
		t.Fatalf("status %d, %v, %v in:\n%s", status, err, problems, page)
	}
	values := map[string]float64{}
	for line := range strings.Lines(page) {
		if line, ours := strings.CutPrefix(strings.TrimSpace(line), "clearwatch_"); ours {
			end := strings.LastIndex(line, " ")
			values[line[:end]], err = strconv.ParseFloat(line[end+1:], 64)
			gt.Must(t, err)
		}
	}
	return values
}

// awaitSeries waits for a series to be there, and within bounds.
func awaitSeries(t *testing.T, g *gt.Guard, series string, least, most float64) {
	t.Helper()
	for giveUp := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		values := scrape(t, g)
		if got, ok := values[series]; ok && least <= got && got <= most {
			return
		} else if time.Now().After(giveUp) {
			t.Fatalf("%s = %v, want %v to %v, among %v", series, got, least, most, values)
		}
	}
}

const many = 1e12

func TestMetricsFollowRequests(t *testing.T) {
	t.Parallel()
	node := relay.Start(t, gt.StartNode(t, devnet.Options{}).URL)
	g, other := gt.Start(t, gt.LocalConfig(node.URL+"/secret")), gt.Start(t, gt.LocalConfig(node.URL))
	if status, _ := send(t, g, "GET /metrics", "", "Authorization", ""); status != http.StatusUnauthorized {
		t.Errorf("with no token: status %d", status)
	}
	g.Check(t, burning)
	for range 2 { // one verdict, given twice
		send(t, g, "POST /v1/check", payment, "Idempotency-Key", "k")
	}
	const safe = `verdicts_total{chain="local",decision="safe",source="intent"}`
	for series, want := range map[string]float64{
		safe: 1, strings.Replace(safe, "safe", "reject", 1): 1, strings.Replace(safe, "safe", "review", 1): 0,
		`alerts_total`: 1, `ready`: 1, `stage_failures_total{stage="verify"}`: 0, `rpc_errors_total{chain="local",endpoint="0"}`: 0,
	} {
		awaitSeries(t, g, series, want, want)
	}
	for _, stage := range []string{"verify", "decode", "simulate", "sign"} {
		awaitSeries(t, g, fmt.Sprintf("stage_duration_seconds_count{stage=%q}", stage), 2, 3)
	}
	awaitSeries(t, g, `rpc_calls_total{chain="local",endpoint="0"}`, 2, many)
	awaitSeries(t, other, safe, 0, 0)

	// The node stalls with three requests under way, and then fails.
	stalled := make(chan struct{})
	release := sync.OnceFunc(func() { close(stalled) })
	defer release()
	node.OnRequest(func(w http.ResponseWriter, _ *http.Request, _ []relay.Call) bool {
		<-stalled
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() { g.Check(t, payment) })
	}
	const depth = `queue_depth{lane="asked",stage="verify"}`
	awaitSeries(t, g, depth, 3, 3)
	release()
	callers.Wait()
	awaitSeries(t, g, depth, 0, 0)
	awaitSeries(t, g, `stage_failures_total{stage="verify"}`, 3, 3)
	awaitSeries(t, g, `stage_duration_seconds_sum{stage="verify"}`, 1, 60) // the retries' pauses
	awaitSeries(t, g, `rpc_errors_total{chain="local",endpoint="0"}`, 4, many)
	awaitSeries(t, g, strings.Replace(safe, "safe", "review", 1), 3, 3)
	awaitProbe(t, g, "/readyz", `200 {"ok":true}`)
}

func TestMetricsFollowWatchersAndTheOutbox(t *testing.T) {
	t.Parallel()
	var accepts atomic.Bool
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !accepts.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, "ok")
	}))
	t.Cleanup(chat.Close)
	node := relay.Start(t, gt.StartNode(t, devnet.Options{}).URL)
	config := strings.Replace(gt.LocalConfig(node.URL), "poll: 24h", "poll: 50ms, blind_after: 100ms", 1)
	g := gt.Start(t, config+fmt.Sprintf("notify: [{kind: slack, url: %q}]", chat.URL+"/secret"))

	const target = `{kind="slack",target="notify[0]"}`
	state := func(name string) string {
		return fmt.Sprintf(`watcher_state{chain="local",state=%q,watcher="blocks"}`, name)
	}
	awaitSeries(t, g, state("watching"), 1, 1)
	awaitSeries(t, g, `watcher_last_success_timestamp_seconds{chain="local",watcher="blocks"}`, float64(time.Now().Unix()-30), float64(time.Now().Unix()+30))
	awaitSeries(t, g, "outbox_depth"+target, 0, 0)

	node.OnCall(func(*relay.Call) string { return relay.Error(-32603, "internal error") })
	awaitSeries(t, g, state("blind"), 1, 1)
	awaitSeries(t, g, state("watching"), 0, 0)
	awaitSeries(t, g, "outbox_depth"+target, 1, 2)
	awaitSeries(t, g, "outbox_failing"+target, 1, 1)

	accepts.Store(true)
	awaitSeries(t, g, "outbox_failing"+target, 0, 0)
	awaitSeries(t, g, "outbox_depth"+target, 0, 0)
}

func TestMetricsShowAWatchersLag(t *testing.T) {
	t.Parallel()
	chain := gt.StartNode(t, devnet.Options{})
	node, h := relay.Start(t, chain.URL), home.Home(t.TempDir())
	gt.Must(t, gt.StartIn(t, h, gt.LocalConfig(node.URL)).Stop())
	for range 40 {
		chain.Mine()
	}
	// The node gives one block's logs at a time, and then stalls.
	var given atomic.Int32
	node.OnRequest(func(_ http.ResponseWriter, r *http.Request, calls []relay.Call) bool {
		if given.Load() < 3 || !slices.ContainsFunc(calls, func(c relay.Call) bool { return c.Method == "eth_getLogs" }) {
			return false
		}
		<-r.Context().Done()
		return true
	})
	node.OnCall(func(call *relay.Call) string {
		var span struct{ FromBlock, ToBlock string }
		if call.Method != "eth_getLogs" || json.Unmarshal(call.Params[0], &span) != nil {
			return ""
		}
		if span.FromBlock != span.ToBlock {
			return relay.Error(-32602, "block range is too wide")
		}
		given.Add(1)
		return ""
	})
	awaitSeries(t, gt.StartIn(t, h, gt.LocalConfig(node.URL)), `watcher_lag_blocks{chain="local",watcher="blocks"}`, 30, 39)
}

// awaitProbe waits for an open route to give exactly this status and body.
func awaitProbe(t *testing.T, g *gt.Guard, path, want string) {
	t.Helper()
	for giveUp := time.Now().Add(10 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		status, body := send(t, g, "GET "+path, "", "Authorization", "")
		if got := fmt.Sprint(status, " ", strings.TrimSpace(body)); got == want {
			return
		} else if time.Now().After(giveUp) {
			t.Fatalf("%s: %s, want %s", path, got, want)
		}
	}
}

func TestReadinessCanFail(t *testing.T) {
	t.Parallel()
	config := gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL)
	expectUnready := func(t *testing.T, g *gt.Guard) {
		awaitProbe(t, g, "/readyz", `503 {"ok":false}`)
		awaitProbe(t, g, "/healthz", `200 {"ok":true}`)
		awaitSeries(t, g, "ready", 0, 0)
	}
	t.Run("the store is gone", func(t *testing.T) {
		g := gt.Start(t, config)
		gt.Must(t, os.Rename(g.Home.StorePath(), g.Home.StorePath()+".away"))
		expectUnready(t, g)
		gt.Must(t, os.Rename(g.Home.StorePath()+".away", g.Home.StorePath()))
		awaitProbe(t, g, "/readyz", `200 {"ok":true}`)
	})
	t.Run("NATS is down", func(t *testing.T) {
		g := gt.Start(t, config)
		g.StopNATS()
		expectUnready(t, g)
		_ = g.Stop() // which may complain of NATS
	})
	t.Run("it is stopping", func(t *testing.T) {
		g := gt.Start(t, config)
		awaitProbe(t, g, "/readyz", `200 {"ok":true}`)
		if gt.Must(t, g.Stop()); g.Ready() {
			t.Error("it is still ready")
		}
	})
}
