//go:build linux

package faults

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	// greedy is a second guarded wallet, for which the loads ask.
	greedy = devnet.NewAccount("greedy").Address

	burner  = common.Address{0xb1}
	fanOut  = common.Address{0xb2}
	hoarder = common.Address{0xb3}
	waster  = common.Address{0xb4}
	spinner = common.Address{0xb5}

	costlyCode = map[common.Address][]byte{
		// It jumps in a circle until its gas runs out.
		burner: common.FromHex("5b5f56"),
		// It calls an empty account 20,000 times.
		fanOut: common.FromHex("614e20" + "5b5f5f5f5f5f60ff5af150" + "6001900380600357"),
		// It fills transient storage until 10,000 gas are left.
		hoarder: common.FromHex("5b5a5a5d" + "6127105a115f57"),
		// It reads the time and its gas, which earns it further runs. A precompile that fails then takes its gas in no time.
		waster: common.FromHex("42505a50" + "5f5f5f5f5f60095af1"),
		// It counts down until 10,000 gas are left, and succeeds.
		spinner: common.FromHex("5b6127105a115f57"),
	}
)

// twoWallets returns a rig with no usual load, whose daemon is watching. more is added to the config.
func twoWallets(t *testing.T, dir, more string) *rig {
	r := &rig{T: t, node: gt.StartNode(t, devnet.Options{Code: costlyCode}), home: home.Home(dir)}
	r.answers = map[answer]bool{}
	config := gt.Config(`chains: {local: {id: 1337, rpc: [%q], poll: 100ms, safe_api: "off"}}
wallets: [{name: agent, address: %q}, {name: greedy, address: %q}]
trusted: [{name: friend, address: %q}]
rate_limit: 100000
gate: {enabled: true}
%s`, r.node.URL, wallet, greedy, friend, more)
	gt.WriteConfig(t, filepath.Join(dir, "clearwatch.yaml"), config)
	t.Cleanup(func() { r.last.kill() })
	r.start()
	r.awaitBlockWatcher()
	return r
}

var light = gt.Tx{From: wallet, To: friend, Value: common.Big1, DryRun: true}

func batchOf(calls int, to common.Address) string {
	call := fmt.Sprintf(`{"to":%q}`, to)
	return fmt.Sprintf(`{"from":%q,"dryRun":true,"calls":[%s]}`, greedy, strings.Join(slices.Repeat([]string{call}, calls), ","))
}

// timeLight returns how long a light request for the wallet takes.
func (r *rig) timeLight(over transport) time.Duration {
	r.Helper()
	began := time.Now()
	v, err := r.ask(r.Context(), over, r.newNote(good), light)
	gt.Must(r, err)
	gt.Expect(r, v, verdict.Safe)
	return time.Since(began)
}

// timeAlert has the wallet pay without asking, and returns how long after the block the alert is there.
func (r *rig) timeAlert() time.Duration {
	r.Helper()
	r.node.Mined(r, gt.Tx{To: stranger, Value: common.Big1})
	began := time.Now()
	r.awaitOneAlert("unchecked-transaction")
	return time.Since(began)
}

func (r *rig) awaitOneAlert(code string) {
	r.Helper()
	r.until(time.Now(), "the alert "+code, func() error {
		page, err := read[verdict.Page[verdict.Alert]](r, "/v1/alerts", map[string][]string{"code": {code}})
		if err == nil && len(page.Items) != 1 {
			return fmt.Errorf("there are %d", len(page.Items))
		}
		return err
	})
}

// checkPeakMemory holds the daemon's whole life to 300 MiB.
func (r *rig) checkPeakMemory() {
	r.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.last.Process.Pid))
	gt.Must(r, err)
	kibibytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	gt.Must(r, err)
	r.Logf("the daemon's peak was %d MiB", kibibytes>>10)
	if kibibytes > 300<<10 {
		r.Errorf("that is over 300 MiB")
	}
}

// The loads use the light request's own token, so only the wallet tells them apart.
func TestAHeavyLoadDelaysNoOtherWallet(t *testing.T) {
	for name, load := range map[string]struct {
		requests int
		request  any
	}{
		"gas burners": {sized(16, 64), gt.Tx{From: greedy, To: burner, DryRun: true}},
		"inner calls": {sized(32, 256), gt.Tx{From: greedy, To: fanOut, DryRun: true}},
		"batches":     {sized(4, 8), batchOf(100, spinner)},
	} {
		t.Run(name, func(t *testing.T) {
			r := twoWallets(t, t.TempDir(), "")
			// The first request also loads the descriptors, so its time is not counted.
			r.timeLight(r.overHTTP)
			var callers sync.WaitGroup
			ended := make(chan error, load.requests)
			began := time.Now()
			for range load.requests {
				callers.Go(func() {
					_, err := r.ask(t.Context(), r.overHTTP, r.newNote(bad), load.request)
					ended <- err
				})
			}
			defer callers.Wait()
			r.until(began, "the load to reach the simulator", r.isSimulating)
			waits := []time.Duration{r.timeLight(r.overHTTP), r.timeLight(r.overNATS), r.timeLight(r.overHTTP)}
			alert := r.timeAlert()
			callers.Wait()
			took := time.Since(began)
			close(ended)
			for err := range ended {
				if err != nil && says(err, "ask again shortly") != nil {
					t.Errorf("a heavy request got %v", err)
				}
			}
			t.Logf("the load took %s, the light requests %s, and the alert %s", took, waits, alert)
			// The quick load is so short that the watcher's poll, or one pause of a busy machine, is a large part of it.
			limit := took / sized[time.Duration](4, 10)
			if slices.Max(waits) > limit || alert > limit {
				t.Errorf("each should take under %s", limit)
			}
			r.checkPeakMemory()
		})
	}
}

var simulating = regexp.MustCompile(`(?m)^clearwatch_queue\w*\{lane="asked",stage="simulate"\} [1-9]`)

func (r *rig) isSimulating() error {
	metrics, err := r.client(home.Operator).Get(r.Context(), "/metrics", nil)
	if err == nil && !simulating.Match(metrics) {
		return fmt.Errorf("no job is in the simulate queue")
	}
	return err
}

func TestARequestIsBoundedInGasAndMemory(t *testing.T) {
	r := twoWallets(t, t.TempDir(), "")
	for name, tc := range map[string]struct {
		request any
		limit   string // empty for a request that must be run in full
	}{
		"a transaction at the gas cap, with further runs": {gt.Tx{From: wallet, To: waster, DryRun: true}, ""},
		"a transaction of 20,000 calls":                   {gt.Tx{From: wallet, To: fanOut, DryRun: true}, ""},
		"a batch of 1,000 plain calls":                    {batchOf(1000, friend), ""},
		"a batch of calls at the gas cap": {
			batchOf(1000, sized(waster, spinner)), "its calls together use more than the limit",
		},
		"a batch whose further runs add up": {batchOf(3, waster), "judging it takes more than the limit"},
		"a batch that hoards memory":        {batchOf(3, hoarder), "48 MiB of memory"},
	} {
		began := time.Now()
		v, err := r.ask(t.Context(), r.overHTTP, r.newNote(bad), tc.request)
		gt.Must(t, err)
		t.Logf("%s took %s", name, time.Since(began))
		findings := fmt.Sprintf("%.1000s", fmt.Sprint(v.Findings))
		if tc.limit == "" && strings.Contains(findings, "In simulate") {
			t.Errorf("%s was not run in full: %s", name, findings)
		}
		if tc.limit != "" && (v.Decision == verdict.Safe || !strings.Contains(findings, tc.limit)) {
			t.Errorf("%s is %s, with %s", name, v.Decision, findings)
		}
	}
	r.checkPeakMemory()
}

// stall sends the start of a body, and no more.
func (r *rig) stall(path string, sent int) {
	r.Helper()
	address := strings.TrimPrefix(r.last.http, "http://")
	conn, err := net.Dial("tcp", address)
	gt.Must(r, err)
	r.Cleanup(func() { _ = conn.Close() })
	const head = "POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n" +
		"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n"
	_, err = fmt.Fprintf(conn, head, path, address, r.tokens[home.Agent], sent+1)
	gt.Must(r, err)
	// The daemon's first answer shows that it has taken the request up.
	_, err = conn.Read(make([]byte, 64))
	gt.Must(r, err)
	// The daemon may have dropped the connection by now.
	_, _ = conn.Write([]byte(strings.Repeat(" ", sent)))
}

func TestStalledBodiesLockNobodyOut(t *testing.T) {
	r := twoWallets(t, t.TempDir(), "")
	for _, path := range []string{"/v1/check", "/mcp", "/messages", "/a2a", "/rpc/local"} {
		for range 512 {
			r.stall(path, 1)
		}
		for range sized(16, 128) {
			r.stall(path, 1<<20-1)
		}
		r.timeLight(r.overHTTP)
		r.timeLight(r.overNATS)
	}
	r.timeAlert()
	r.checkPeakMemory()
}
