package daemon_test

import (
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

	json "github.com/go-json-experiment/json/v1"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// scrape returns the value of each of our series, once Prometheus's parser and linter have passed the page.
func scrape(t *testing.T, guard *gt.Guard) map[string]float64 {
	t.Helper()
	status, page := send(t, guard, "GET /metrics", "")
	problems, err := promlint.New(strings.NewReader(page)).Lint()
	showsURL := strings.Contains(page, "127.0.0.1") || strings.Contains(page, "secret")
	if status != http.StatusOK || err != nil || len(problems) > 0 || showsURL {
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
func awaitSeries(t *testing.T, guard *gt.Guard, series string, least, most float64) {
	t.Helper()
	eventually(t, 20*time.Second, func() error {
		values := scrape(t, guard)
		got, ok := values[series]
		if !ok || got < least || got > most {
			return fmt.Errorf("%s = %v, want %v to %v, among %v", series, got, least, most, values)
		}
		return nil
	})
}

const noUpperBound = 1e12

func TestMetricsFollowRequests(t *testing.T) {
	t.Parallel()
	node := relay.Start(t, gt.StartNode(t, devnet.Options{}).URL)
	guard := gt.Start(t, gt.LocalConfig(node.URL+"/secret"))
	other := gt.Start(t, gt.LocalConfig(node.URL))
	if status, _ := send(t, guard, "GET /metrics", "", "Authorization", ""); status != http.StatusUnauthorized {
		t.Errorf("with no token: status %d", status)
	}
	guard.Check(t, paymentToZero)
	// This is one verdict, given twice.
	for range 2 {
		send(t, guard, "POST /v1/check", payment, "Idempotency-Key", "k")
	}
	const safe = `verdicts_total{chain="local",decision="safe",source="intent"}`
	for series, want := range map[string]float64{
		safe: 1,
		strings.Replace(safe, "safe", "reject", 1): 1,
		strings.Replace(safe, "safe", "review", 1): 0,
		`alerts_total`:                         1,
		`ready`:                                1,
		`stage_failures_total{stage="verify"}`: 0,
		`rpc_errors_total{chain="local",endpoint="0"}`: 0,
	} {
		awaitSeries(t, guard, series, want, want)
	}
	for _, stage := range []string{"verify", "decode", "simulate", "sign"} {
		awaitSeries(t, guard, fmt.Sprintf("stage_duration_seconds_count{stage=%q}", stage), 2, 3)
	}
	awaitSeries(t, guard, `rpc_calls_total{chain="local",endpoint="0"}`, 2, noUpperBound)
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
		callers.Go(func() { guard.Check(t, payment) })
	}
	const depth = `queue_depth{lane="asked",stage="verify"}`
	awaitSeries(t, guard, depth, 3, 3)
	release()
	callers.Wait()
	awaitSeries(t, guard, depth, 0, 0)
	awaitSeries(t, guard, `stage_failures_total{stage="verify"}`, 3, 3)
	// The stage's time includes the pauses between its retries.
	awaitSeries(t, guard, `stage_duration_seconds_sum{stage="verify"}`, 1, 60)
	awaitSeries(t, guard, `rpc_errors_total{chain="local",endpoint="0"}`, 4, noUpperBound)
	awaitSeries(t, guard, strings.Replace(safe, "safe", "review", 1), 3, 3)
	awaitProbe(t, guard, "/readyz", `200 {"ok":true}`)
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
	guard := gt.Start(t, config+fmt.Sprintf("notify: [{kind: slack, url: %q}]", chat.URL+"/secret"))

	const target = `{kind="slack",target="notify[0]"}`
	state := func(name string) string {
		return fmt.Sprintf(`watcher_state{chain="local",state=%q,watcher="blocks"}`, name)
	}
	awaitSeries(t, guard, state("watching"), 1, 1)
	now := float64(time.Now().Unix())
	awaitSeries(t, guard, `watcher_last_success_timestamp_seconds{chain="local",watcher="blocks"}`, now-30, now+30)
	awaitSeries(t, guard, "outbox_depth"+target, 0, 0)

	node.OnCall(func(*relay.Call) string { return relay.Error(-32603, "internal error") })
	awaitSeries(t, guard, state("blind"), 1, 1)
	awaitSeries(t, guard, state("watching"), 0, 0)
	awaitSeries(t, guard, "outbox_depth"+target, 1, 2)
	awaitSeries(t, guard, "outbox_failing"+target, 1, 1)

	accepts.Store(true)
	awaitSeries(t, guard, "outbox_failing"+target, 0, 0)
	awaitSeries(t, guard, "outbox_depth"+target, 0, 0)
}

func TestMetricsShowAWatchersLag(t *testing.T) {
	t.Parallel()
	chain := gt.StartNode(t, devnet.Options{})
	node := relay.Start(t, chain.URL)
	h := home.Home(t.TempDir())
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
func awaitProbe(t *testing.T, guard *gt.Guard, path, want string) {
	t.Helper()
	eventually(t, waitTimeout, func() error {
		status, body := send(t, guard, "GET "+path, "", "Authorization", "")
		if got := fmt.Sprint(status, " ", strings.TrimSpace(body)); got != want {
			return fmt.Errorf("%s: %s, want %s", path, got, want)
		}
		return nil
	})
}

func TestReadinessCanFail(t *testing.T) {
	t.Parallel()
	config := localConfig(t)
	expectUnready := func(t *testing.T, guard *gt.Guard) {
		awaitProbe(t, guard, "/readyz", `503 {"ok":false}`)
		awaitProbe(t, guard, "/healthz", `200 {"ok":true}`)
		awaitSeries(t, guard, "ready", 0, 0)
	}
	t.Run("the store is gone", func(t *testing.T) {
		guard := gt.Start(t, config)
		gt.Must(t, os.Rename(guard.Home.StorePath(), guard.Home.StorePath()+".away"))
		expectUnready(t, guard)
		gt.Must(t, os.Rename(guard.Home.StorePath()+".away", guard.Home.StorePath()))
		awaitProbe(t, guard, "/readyz", `200 {"ok":true}`)
	})
	t.Run("NATS is down", func(t *testing.T) {
		guard := gt.Start(t, config)
		guard.StopNATS()
		expectUnready(t, guard)
		// Stop may complain that NATS is gone.
		_ = guard.Stop()
	})
	t.Run("it is stopping", func(t *testing.T) {
		guard := gt.Start(t, config)
		awaitProbe(t, guard, "/readyz", `200 {"ok":true}`)
		gt.Must(t, guard.Stop())
		if guard.Ready() {
			t.Error("it is still ready")
		}
	})
}
