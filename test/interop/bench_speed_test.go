//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/clearwatch/clearwatch/daemon/api"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// unwatched guards no wallet, so that only the requests use the node.
func unwatched(node string) string {
	return gt.Config("chains: {ethereum: {rpc: [%q], max_head_age: \"off\", safe_api: \"off\"}}\nrate_limit: 1000000\npolicy: {fees: [{per_day: 1000000}]}", node)
}

func BenchmarkSwapOnANewBlock(b *testing.B) {
	const delay, samples = 50 * time.Millisecond, 21
	m := newTrading(b)
	var forked []time.Duration
	for range 3 {
		slow := newWire(b, delay, shared.url)
		fork := exec.CommandContext(b.Context(), foundry("anvil"), "--host", "127.0.0.1", "--port", "0", "--fork-url", slow.url, "--no-storage-caching", "--no-rate-limit")
		line := awaitLine(b, fork, "Listening on")
		slow.take() // its start is not counted
		forked = append(forked, anvilAt("http://"+line[strings.LastIndex(line, " ")+1:]).post(b, m.trace(object{"tracer": "callTracer"})(m.swap())))
		trips, _ := slow.take()
		b.ReportMetric(float64(trips), "fork-trips")
		gt.Must(b, fork.Process.Kill())
	}
	reportTime(b, percentile(forked, 50), "fork-ms")

	tracerless := relay.Start(b, shared.url)
	tracerless.Without("debug_traceCall")
	for name, node := range map[string]string{"tracer": shared.url, "no-tracer": tracerless.URL} {
		slow := newWire(b, delay, node)
		guard, _ := startProgram(b, install(b, unwatched(slow.url)))
		guard.post(b, m.request(m.swap())) // which learns what the node offers
		var (
			times []time.Duration
			trips []int
		)
		for range samples {
			m.rpc(nil, "evm_mine")
			slow.take()
			times = append(times, guard.post(b, m.request(m.swap())))
			n, _ := slow.take()
			trips = append(trips, n)
		}
		b.ReportMetric(float64(percentile(trips, 100)), name+"-trips")
		reportTime(b, percentile(times, 50), "%s-ms", name)
		b.ReportMetric(float64(percentile(forked, 50))/float64(percentile(times, 50)), name+"-times-faster")
	}
}

// rate posts from 64 callers for a while, with a new block every second, and returns the answers a second.
func (m *trading) rate(to endpoint, bodies [][]byte, lasting time.Duration) float64 {
	var (
		callers sync.WaitGroup
		done    atomic.Int64
	)
	began := time.Now()
	for range 64 {
		callers.Go(func() {
			for time.Since(began) < lasting {
				to.post(m.t, bodies[int(done.Add(1))%len(bodies)])
			}
		})
	}
	for time.Sleep(time.Second); time.Since(began) < lasting; time.Sleep(time.Second) {
		m.rpc(nil, "evm_mine")
	}
	callers.Wait()
	return float64(done.Load()) / time.Since(began).Seconds()
}

func BenchmarkVerdictsASecond(b *testing.B) {
	const lasting = 10 * time.Second
	m := newTrading(b)
	for name, options := range map[string]object{"bare": {}, "callTracer": {"tracer": "callTracer"}, "prestateTracer": {"tracer": "prestateTracer"}} {
		b.ReportMetric(m.rate(anvilAt(shared.url), m.mixed(2000, m.trace(options)), lasting), "anvil-"+name+"/s")
	}
	guard, _ := startProgram(b, install(b, m.config(shared.url, "")))
	b.ReportMetric(m.rate(guard, m.mixed(30_000, m.request), lasting), "verdicts/s")
}

func BenchmarkTimeAdded(b *testing.B) {
	m, direct := newTrading(b), newWire(b, 0, shared.url)
	guard, _ := startProgram(b, install(b, unwatched(direct.url)))
	for _, block := range []string{"same-block", "new-block"} {
		var added []time.Duration
		for _, body := range m.mixed(1000, m.request) {
			if block == "new-block" {
				m.rpc(nil, "evm_mine")
			}
			time.Sleep(3 * time.Millisecond) // so that it is alone
			direct.take()
			took := guard.post(b, body)
			_, waited := direct.take()
			added = append(added, took-waited)
		}
		reportTime(b, percentile(added, 50), "%s-p50-ms", block)
		reportTime(b, percentile(added, 99), "%s-p99-ms", block)
	}
}

func BenchmarkIntentBehindABacklog(b *testing.B) {
	const senders, each = 2000, 5
	m := newTrading(b)
	var (
		wallets       []string
		funding, sent []rpc.BatchElem
	)
	for range senders {
		key := m.newKey("sender")
		wallets = append(wallets, fmt.Sprintf("{address: %q}", key.Address))
		funding = append(funding, rpc.BatchElem{Method: "anvil_setBalance", Args: list{key.Address, quantity(ether(10))}, Result: new(any)})
		for nonce := range uint64(each) {
			tx := types.MustSignNewTx(key.Key, types.LatestSignerForChainID(common.Big1), &types.LegacyTx{
				Nonce: nonce, To: &relayer.Address, Value: big.NewInt(1), Gas: 21_000, GasPrice: big.NewInt(gasPrice),
			})
			sent = append(sent, rpc.BatchElem{Method: "eth_sendRawTransaction", Args: list{hexutil.Bytes(must(tx.MarshalBinary()))}, Result: new(any)})
		}
	}
	post := func(calls []rpc.BatchElem) {
		for batch := range slices.Chunk(calls, 500) {
			gt.Must(b, shared.eth.Client().BatchCallContext(b.Context(), batch))
		}
	}
	post(funding)
	// A pool this large is read from the pending block, which must hold it all.
	defer m.rpc(nil, "evm_setBlockGasLimit", hexutil.Uint64(must(shared.eth.HeaderByNumber(b.Context(), nil)).GasLimit))
	m.rpc(nil, "evm_setBlockGasLimit", hexutil.Uint64(2*senders*each*21_000))
	m.rpc(nil, "evm_mine")
	m.rpc(nil, "evm_setAutomine", false)
	defer m.rpc(nil, "evm_setAutomine", true)
	defer m.rpc(nil, "anvil_dropAllTransactions")

	config, bodies := m.config(shared.url, strings.Join(wallets, ", ")), m.mixed(1000, m.request)
	ask := func(guard endpoint, i int) time.Duration {
		time.Sleep(10 * time.Millisecond)
		return guard.post(b, bodies[i%len(bodies)])
	}
	var idle, loaded []time.Duration
	guard, daemon := startProgram(b, install(b, config))
	time.Sleep(2 * time.Second) // for the watchers' first look at so many wallets
	for i := range 500 {
		idle = append(idle, ask(guard, i))
	}
	gt.Must(b, daemon.Process.Kill())

	// A daemon that starts on a full pool has the whole backlog at once.
	post(sent)
	guard, _ = startProgram(b, install(b, config))
	// Each of those was sent past the guard, and so raises an alert.
	judged := func() uint64 { return alertCount(b, guard) }
	for judged() == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	began := time.Now()
	for i := 0; (i%20 != 0 || judged() < senders*each) && time.Since(began) < 2*time.Minute; i++ {
		loaded = append(loaded, ask(guard, i))
	}
	if judged() < senders*each {
		b.Errorf("only %d of the events were judged", judged())
	}
	b.ReportMetric(float64(judged())/time.Since(began).Seconds(), "events/s")
	b.ReportMetric(float64(len(loaded)), "intents")
	reportTime(b, percentile(idle, 99), "idle-p99-ms")
	reportTime(b, percentile(loaded, 99), "backlog-p99-ms")
}

func alertCount(b *testing.B, guard endpoint) uint64 {
	client := &api.Client{URL: strings.TrimSuffix(guard.url, "/v1/check"), Token: guard.token}
	var page struct{ Next string }
	gt.Must(b, json.Unmarshal(must(client.Get(b.Context(), "/v1/alerts", url.Values{"limit": {"1"}})), &page))
	n, _ := strconv.ParseUint(page.Next, 10, 64) // the cursor after the newest is its own number
	return n
}
