//go:build interop

package interop

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// The benchmarks measure the built program, in a process of its own, beside its peer. Each runs once:
//
//	go test -tags interop ./test/interop -run '^$' -bench . -benchtime 1x -timeout 1h

// trading is a funded trader on the shared chain, who pays in USDC and swaps it for DAI through WETH.
type trading struct {
	*mainnet
	trader common.Address
	calls  atomic.Int64
}

func newTrading(b *testing.B) *trading {
	m := &trading{mainnet: onMainnet(b)}
	trader := m.newKey("trader")
	m.trader = trader.Address
	m.fund(m.trader)
	m.send(trader, approve(usdc, swapRouter, abi.MaxUint256))
	b.Cleanup(func() { b.ReportMetric(0, "ns/op") })
	return m
}

// config guards the trader, with a budget that every request counts against and none reaches.
func (m *trading) config(node, wallets string) string {
	return gt.Config(`chains: {ethereum: {rpc: [%q], max_head_age: "off", safe_api: "off"}}
rate_limit: 1000000
policy: {fees: [{per_day: 1000000}]}
wallets: [{address: %q, limits: [{asset: USDC, per_day: 1000000000000}]}, %s]`, node, m.trader, wallets)
}

// No two calls are the same, so that no cache of answers could help.
func (m *trading) amount() *big.Int { return big.NewInt(1_000_000 + m.calls.Add(1)) }

func (m *trading) payment() gt.Tx {
	tx := transfer(usdc, relayer.Address, m.amount())
	tx.From = m.trader
	return tx
}

func (m *trading) swap() gt.Tx {
	amount := m.amount()
	least := new(big.Int).Mul(amount, big.NewInt(98e10))
	params := list{path(usdc, weth, dai), m.trader, never, amount, least}
	tx := call(swapRouter, "exactInput((bytes,address,uint256,uint256,uint256))", params)
	tx.From = m.trader
	return tx
}

// mixed returns transfers and swaps by turns, made beforehand so that the callers cost little.
func (m *trading) mixed(n int, encode func(gt.Tx) []byte) (bodies [][]byte) {
	for range n / 2 {
		bodies = append(bodies, encode(m.payment()), encode(m.swap()))
	}
	return bodies
}

func (m *trading) request(tx gt.Tx) []byte { return gt.JSON(m.t, tx) }

func (m *trading) trace(options object) func(gt.Tx) []byte {
	return func(tx gt.Tx) []byte {
		params := list{object{"from": tx.From, "to": tx.To, "data": tx.Data}, "latest", options}
		return gt.JSON(m.t, object{"jsonrpc": "2.0", "id": 1, "method": "debug_traceCall", "params": params})
	}
}

var benchClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// endpoint takes requests, and each answer must hold a mark of success.
type endpoint struct{ url, token, mark string }

func (e endpoint) post(tb testing.TB, body []byte) time.Duration {
	request := must(http.NewRequestWithContext(tb.Context(), http.MethodPost, e.url, bytes.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+e.token)
	request.Header.Set("Content-Type", "application/json")
	began := time.Now()
	response, err := benchClient.Do(request)
	var answer []byte
	if err == nil {
		answer, err = io.ReadAll(response.Body)
		_ = response.Body.Close()
	}
	took := time.Since(began)
	if (err != nil || !bytes.Contains(answer, []byte(e.mark))) && !tb.Failed() {
		tb.Errorf("%s answers %.1500s, %v", body, answer, err)
	}
	return took
}

func anvilAt(url string) endpoint { return endpoint{url: url, mark: `"result"`} }

// startProgram runs the daemon, of which every verdict must authorise.
func startProgram(tb testing.TB, in installation) (endpoint, *exec.Cmd) {
	daemon, url, token := in.run(tb)
	return endpoint{url: url + "/v1/check", token: token, mark: `"authorises":true`}, daemon
}

// timedProxy stands before a node, delays each request, and notes when it was under way.
type timedProxy struct {
	url   string
	mu    sync.Mutex
	spans []span
}

type span struct {
	from, to time.Time
	body     []byte
}

func newTimedProxy(tb testing.TB, delay time.Duration, node string) *timedProxy {
	proxy := new(timedProxy)
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		began := time.Now()
		body, _ := io.ReadAll(r.Body)
		time.Sleep(delay)
		response, err := benchClient.Post(node, "application/json", bytes.NewReader(body))
		if err != nil {
			http.Error(out, err.Error(), http.StatusBadGateway)
			return
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		proxy.mu.Lock()
		proxy.spans = append(proxy.spans, span{began, time.Now(), body})
		proxy.mu.Unlock()
		out.WriteHeader(response.StatusCode)
		_, _ = out.Write(answer)
	}))
	tb.Cleanup(server.Close)
	proxy.url = server.URL
	return proxy
}

// calls counts the JSON-RPC calls since the last take.
func (p *timedProxy) calls() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	count := 0
	for _, s := range p.spans {
		count += bytes.Count(s.body, []byte(`"method"`))
	}
	return count
}

// take returns the longest chain of requests that each began after the last had ended,
// and for how long any request was under way.
func (p *timedProxy) take() (roundTrips int, busy time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var end time.Time
	for _, s := range slices.SortedFunc(slices.Values(p.spans), func(a, b span) int { return a.to.Compare(b.to) }) {
		if s.from.After(end) {
			roundTrips++
			end = s.to
		}
	}
	end = time.Time{}
	for _, s := range slices.SortedFunc(slices.Values(p.spans), func(a, b span) int { return a.from.Compare(b.from) }) {
		if s.to.After(end) {
			busy += min(s.to.Sub(s.from), s.to.Sub(end))
			end = s.to
		}
	}
	p.spans = nil
	return roundTrips, busy
}

func percentile[T cmp.Ordered](samples []T, p int) T {
	return slices.Sorted(slices.Values(samples))[(len(samples)-1)*p/100]
}

func reportTime(b *testing.B, d time.Duration, format string, args ...any) {
	b.ReportMetric(float64(d.Microseconds())/1000, fmt.Sprintf(format, args...))
}
