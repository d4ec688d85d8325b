//go:build interop

package interop

import (
	"flag"
	"fmt"
	"math/big"
	"net/url"
	"os"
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
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/client"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/watchers"
)

// unwatched guards no wallet, so that only the requests use the node.
func unwatched(node string) string {
	return gt.Config(`chains: {ethereum: {rpc: [%q], max_head_age: "off", safe_api: "off"}}
rate_limit: 1000000
policy: {fees: [{per_day: 1000000}]}`, node)
}

// blockTime is how often the chain gets a block while a benchmark keeps up a load.
const blockTime = time.Second

func BenchmarkSwapOnANewBlock(b *testing.B) {
	const (
		delay   = 50 * time.Millisecond
		samples = 21
	)
	m := newTrading(b)
	var forked []time.Duration
	for range 3 {
		slow := newTimedProxy(b, delay, shared.url)
		peer, fork := startFork(b, slow.url)
		// The requests of the fork's start are not counted.
		slow.take()
		forked = append(forked, peer.post(b, m.trace(object{"tracer": "callTracer"})(m.swap())))
		trips, _ := slow.take()
		b.ReportMetric(float64(trips), "fork-trips")
		gt.Must(b, fork.Process.Kill())
	}
	reportTime(b, percentile(forked, 50), "fork-ms")

	tracerless := relay.Start(b, shared.url)
	tracerless.Without("debug_traceCall")
	for name, node := range map[string]string{"tracer": shared.url, "no-tracer": tracerless.URL} {
		slow := newTimedProxy(b, delay, node)
		guard, _ := startProgram(b, install(b, unwatched(slow.url)))
		// The first request learns what the node offers, and is not counted.
		guard.post(b, m.request(m.swap()))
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
	time.Sleep(blockTime)
	for time.Since(began) < lasting {
		m.rpc(nil, "evm_mine")
		time.Sleep(blockTime)
	}
	callers.Wait()
	return float64(done.Load()) / time.Since(began).Seconds()
}

func BenchmarkVerdictsASecond(b *testing.B) {
	const lasting = 10 * time.Second
	m := newTrading(b)
	for name, options := range map[string]object{
		"bare":           {},
		"callTracer":     {"tracer": "callTracer"},
		"prestateTracer": {"tracer": "prestateTracer"},
	} {
		b.ReportMetric(m.rate(anvilAt(shared.url), m.mixed(2000, m.trace(options)), lasting), "anvil-"+name+"/s")
	}
	guard, _ := startProgram(b, install(b, m.config(shared.url, "")))
	b.ReportMetric(m.rate(guard, m.mixed(30_000, m.request), lasting), "verdicts/s")
}

var (
	baseline  = flag.String("baseline", "", "another build of clearwatch, which BenchmarkCPU measures too")
	cpuRounds = flag.Int("cpu-rounds", 3, "how often BenchmarkCPU measures each build")
)

// BenchmarkCPU takes turns between the builds, so that a busy spell of the machine does not fall on only one.
func BenchmarkCPU(b *testing.B) {
	const lasting = 6 * time.Second
	m := newTrading(b)
	programs := map[string]string{"cpu-ms": binary}
	if *baseline != "" {
		programs["baseline-cpu-ms"] = *baseline
	}
	bodies := m.mixed(30_000, m.request)
	times := map[string][]time.Duration{}
	for range *cpuRounds {
		for name, program := range programs {
			in := install(b, m.config(shared.url, ""))
			if program == *baseline {
				// The first release has no budget for fees.
				in = install(b, strings.Replace(m.config(shared.url, ""), "policy: {fees: [{per_day: 1000000}]}", "", 1))
			}
			in.program = program
			guard, daemon := startProgram(b, in)
			before := cpuTime(b, daemon)
			began := time.Now()
			verdicts := m.rate(guard, bodies, lasting) * time.Since(began).Seconds()
			times[name] = append(times[name], (cpuTime(b, daemon)-before)/time.Duration(verdicts))
			gt.Must(b, daemon.Process.Signal(os.Interrupt))
			gt.Must(b, daemon.Wait())
		}
	}
	for name, each := range times {
		reportTime(b, percentile(each, 50), "%s", name)
	}
}

// cpuTime adds up a process's time in user and in kernel mode, which Linux counts in hundredths of a second.
func cpuTime(b *testing.B, process *exec.Cmd) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.Process.Pid))
	gt.Must(b, err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	fields := strings.Fields(afterName)
	ticks := must(strconv.Atoi(fields[11])) + must(strconv.Atoi(fields[12]))
	return time.Duration(ticks) * 10 * time.Millisecond
}

func BenchmarkTimeAdded(b *testing.B) {
	m := newTrading(b)
	direct := newTimedProxy(b, 0, shared.url)
	guard, _ := startProgram(b, install(b, unwatched(direct.url)))
	for _, block := range []string{"same-block", "new-block"} {
		var added []time.Duration
		for _, body := range m.mixed(1000, m.request) {
			if block == "new-block" {
				m.rpc(nil, "evm_mine")
			}
			// The pause keeps each request from overlapping the work of the one before.
			time.Sleep(3 * time.Millisecond)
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
	const (
		senders = 2000
		each    = 5
	)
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
			raw := hexutil.Bytes(must(tx.MarshalBinary()))
			sent = append(sent, rpc.BatchElem{Method: "eth_sendRawTransaction", Args: list{raw}, Result: new(any)})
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

	config := m.config(shared.url, strings.Join(wallets, ", "))
	bodies := m.mixed(1000, m.request)
	ask := func(guard endpoint, i int) time.Duration {
		// The pause sets the pace of an agent's requests.
		time.Sleep(10 * time.Millisecond)
		return guard.post(b, bodies[i%len(bodies)])
	}
	var idle, loaded []time.Duration
	guard, daemon := startProgram(b, install(b, config))
	// The watchers' first look at so many wallets is no part of the idle figure.
	watch{t: b, client: guard.client()}.awaitWatchers(watchers.Watching)
	for i := range 500 {
		idle = append(idle, ask(guard, i))
	}
	gt.Must(b, daemon.Process.Kill())

	// A daemon that starts on a full pool has the whole backlog at once.
	post(sent)
	guard, _ = startProgram(b, install(b, config))
	// Each of those was sent past the guard, and so raises an alert.
	judged := func() uint64 { return alertCount(b, guard) }
	if !gt.Eventually(time.Minute, func() bool { return judged() > 0 }) {
		b.Fatalf("none of the events was judged; the watchers are %+v", watch{t: b, client: guard.client()}.watchers())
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

// client reads the API of the daemon that an endpoint belongs to.
func (e endpoint) client() *client.Conn {
	return &client.Conn{URL: strings.TrimSuffix(e.url, "/v1/check"), Token: e.token}
}

func alertCount(b *testing.B, guard endpoint) uint64 {
	var page struct{ Next string }
	gt.Must(b, json.Unmarshal(must(guard.client().Get(b.Context(), "/v1/alerts", url.Values{"limit": {"1"}})), &page))
	// The cursor after the newest alert is that alert's own number.
	n, _ := strconv.ParseUint(page.Next, 10, 64)
	return n
}
