//go:build interop

package interop

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/console"
	"github.com/clearwatch/clearwatch/daemon/home"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

var usualSize = flag.Int("usual-size", 5000, "the verdicts in a usual store. BenchmarkEveryInterface goes on to ten times as many")

// stdioMCP is a running clearwatch mcp.
type stdioMCP struct {
	calls   io.Writer
	answers *bufio.Reader
}

func startStdioMCP(b *testing.B, in installation) stdioMCP {
	cmd := in.command(b, binary, "mcp")
	server := stdioMCP{calls: must(cmd.StdinPipe()), answers: bufio.NewReader(must(cmd.StdoutPipe()))}
	gt.Must(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() })
	return server
}

func (s stdioMCP) call(b *testing.B, tool string, arguments any) {
	message := gt.JSON(b, object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": tool, "arguments": arguments}})
	must(s.calls.Write(append(message, '\n')))
	answer := must(s.answers.ReadString('\n'))
	if !strings.Contains(answer, `"result"`) || strings.Contains(answer, `"isError":true`) {
		b.Errorf("%s answers %.300s", tool, answer)
	}
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

// BenchmarkOverMCP asks by turns over HTTP and through clearwatch mcp, which is the longest way to the daemon.
func BenchmarkOverMCP(b *testing.B) {
	m := newTrading(b)
	in := install(b, unwatched(shared.url))
	guard, _ := startProgram(b, in)
	server := startStdioMCP(b, in)
	for name, next := range map[string]func() gt.Tx{"payment": m.payment, "swap": m.swap} {
		var overHTTP, overMCP []time.Duration
		for range 200 {
			// The pauses keep each request from overlapping the work of the one before.
			time.Sleep(3 * time.Millisecond)
			overHTTP = append(overHTTP, guard.post(b, m.request(next())))
			time.Sleep(3 * time.Millisecond)
			overMCP = append(overMCP, timed(func() { server.call(b, "clear_sign_payload", next()) }))
		}
		reportTime(b, percentile(overHTTP, 50), "%s-http-ms", name)
		reportTime(b, percentile(overMCP, 50), "%s-mcp-ms", name)
	}
}

// tour uses each command, tool, route and page that changes nothing, or can be undone.
type tour struct {
	b        *testing.B
	in       installation
	operator *client.Conn
	mcp      stdioMCP
	payment  gt.Tx
	// times has the middle of three runs of each, for each size of the store.
	times map[string][]time.Duration
}

func (t *tour) time(name string, work func()) {
	t.times[name] = append(t.times[name], percentile([]time.Duration{timed(work), timed(work), timed(work)}, 50))
}

func (t *tour) run(commands ...string) {
	t.time("clearwatch "+strings.Fields(commands[0])[0], func() {
		for _, command := range commands {
			gt.Must(t.b, t.in.command(t.b, binary, strings.Fields(command)...).Run())
		}
	})
}

func (t *tour) commands(id string) {
	folder := t.b.TempDir()
	requestFile := filepath.Join(folder, "request.json")
	verdictFile := filepath.Join(folder, "verdict.json")
	gt.Must(t.b, os.WriteFile(requestFile, gt.JSON(t.b, t.payment), 0o600))
	gt.Must(t.b, os.WriteFile(verdictFile, must(t.operator.Get(t.b.Context(), "/v1/verdicts/"+id, nil)), 0o600))
	for _, command := range []string{
		"version", "status", "doctor", "agents", "verdicts", "alerts", "reviews", "delegations", "budgets", "spending", "allowances",
		"reload", "check " + requestFile, "decode " + requestFile, "verify " + verdictFile, "trust " + friend.Hex(),
	} {
		t.run(command)
	}
	t.run("pause", "resume")
	t.run("audit")
	copies := 0
	t.time("clearwatch backup", func() {
		copies++
		gt.Must(t.b, t.in.command(t.b, binary, "backup", filepath.Join(folder, fmt.Sprint("copy", copies))).Run())
	})
}

func (t *tour) tools(id string) {
	contract := object{"contractAddress": usdc}
	for tool, arguments := range map[string]any{
		"clear_sign_payload": t.payment, "decode_transaction": t.payment, "validate_transaction": t.payment,
		"get_clear_sign_prompt": t.payment, "get_verdict": object{"id": id},
		"list_verdicts": object{}, "list_alerts": object{}, "get_budgets": object{}, "get_status": object{},
		"verify_contract_metadata": contract, "get_function_selectors": contract, "get_cached_metadata": contract,
		"preview_discover": object{},
	} {
		t.time("tool "+tool, func() { t.mcp.call(t.b, tool, arguments) })
	}
}

func (t *tour) routesAndPages(id string) {
	var status api.Status
	gt.Must(t.b, json.Unmarshal(must(t.operator.Get(t.b.Context(), "/v1/status", nil)), &status))
	key := gt.ConsoleKey(t.b, status.Console)
	for _, path := range []string{
		"/v1/verdicts", "/v1/verdicts/{id}", "/v1/alerts", "/v1/budgets", "/v1/spending", "/v1/allowances", "/v1/status", "/metrics",
		"/", "/pulse", "/verdicts", "/verdicts/{id}", "/verdicts/{id}/report", "/reviews", "/alerts", "/spending", "/allowances",
		"/policy", "/preflight", "/agents", "/delegations",
	} {
		t.time("GET "+path, func() {
			address := t.operator.URL + strings.Replace(path, "{id}", id, 1)
			request := must(http.NewRequestWithContext(t.b.Context(), http.MethodGet, address, nil))
			request.Header.Set("Authorization", "Bearer "+t.operator.Token)
			request.Header.Set(console.SessionHeader, key)
			response, err := benchClient.Do(request)
			gt.Must(t.b, err)
			defer response.Body.Close()
			body := must(io.ReadAll(response.Body))
			if response.StatusCode != http.StatusOK {
				t.b.Errorf("%s answers %s: %.200s", path, response.Status, bytes.TrimSpace(body))
			}
		})
	}
}

// BenchmarkEveryInterface takes the tour on a store of real verdicts, and again on one ten times as large. Run it with -v.
// All the verdicts are one wallet's and are still reserved, which is the worst case for the ledger.
func BenchmarkEveryInterface(b *testing.B) {
	m := newTrading(b)
	in := install(b, m.config(shared.url, ""))
	guard, _ := startProgram(b, in)
	operator := guard.client()
	operator.Token = must(in.home.Token(home.Operator))
	t := &tour{b: b, in: in, operator: operator, mcp: startStdioMCP(b, in), payment: m.payment(), times: map[string][]time.Duration{}}
	stored := 0.0
	for _, size := range []int{*usualSize, 10 * *usualSize} {
		bodies := m.mixed(size, m.request)
		for stored < float64(size) {
			began := time.Now()
			stored += m.rate(guard, bodies, 2*blockTime) * time.Since(began).Seconds()
		}
		id := idIn(b, must(operator.Check(b.Context(), m.request(m.swap()))))
		t.commands(id)
		t.tools(id)
		t.routesAndPages(id)
	}
	for _, name := range slices.Sorted(maps.Keys(t.times)) {
		times := t.times[name]
		fmt.Fprintf(b.Output(), "%-35s %8.1f ms %8.1f ms\n", name, 1000*times[0].Seconds(), 1000*times[1].Seconds())
	}
}
