//go:build interop

package interop

import (
	"flag"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/reference"
	"github.com/clearwatch/clearwatch/test/relay"
)

var (
	rpcDelay  = flag.Duration("delay", 100*time.Millisecond, "the delay of each request to the node in BenchmarkRealCalls")
	forkEvery = flag.Int("fork-every", 10, "BenchmarkRealCalls gives one call in so many to a fork of anvil, or none for 0")
)

// cost is what one answer took.
type cost struct {
	// delays is the time, in multiples of the delay.
	delays       float64
	trips, calls int
}

// costs gathers them by the kind of node and of request.
type costs struct {
	mu     sync.Mutex
	byKind map[string][]cost
}

// measure posts a request, and adds what it asked of the node behind the proxy.
func (c *costs) measure(b *testing.B, kind string, to endpoint, node *timedProxy, body []byte) {
	node.take()
	took := to.post(b, body)
	calls := node.calls()
	trips, _ := node.take()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byKind[kind] = append(c.byKind[kind], cost{delays: float64(took) / float64(*rpcDelay), trips: trips, calls: calls})
}

func (c *costs) log(b *testing.B) {
	for kind, all := range c.byKind {
		var (
			delays       []float64
			trips, calls []int
			callSum      int
		)
		for _, one := range all {
			delays = append(delays, one.delays)
			trips = append(trips, one.trips)
			calls = append(calls, one.calls)
			callSum += one.calls
		}
		b.Logf("%s, %d requests: delays p50 %.1f, p90 %.1f, worst %.1f; round trips p50 %d, p90 %d, worst %d; calls mean %.1f, p50 %d",
			kind, len(all), percentile(delays, 50), percentile(delays, 90), percentile(delays, 100),
			percentile(trips, 50), percentile(trips, 90), percentile(trips, 100), float64(callSum)/float64(len(all)), percentile(calls, 50))
	}
}

// plainNode has no debug methods, and takes batches of ten calls at most, as most public endpoints do.
func plainNode(b *testing.B, node string) string {
	plain := relay.Start(b, node)
	plain.Without("debug_traceCall")
	plain.OnRequest(func(out http.ResponseWriter, _ *http.Request, calls []relay.Call) bool {
		if len(calls) > 10 {
			out.WriteHeader(http.StatusRequestEntityTooLarge)
		}
		return len(calls) > 10
	})
	return plain.URL
}

// slowGuard is a daemon whose node is behind a delay.
type slowGuard struct {
	endpoint
	node *timedProxy
}

func startSlowGuard(b *testing.B, node string) slowGuard {
	const config = `chains: {ethereum: {rpc: [%q], max_head_age: "off", safe_api: "off", poll: 24h, clock: chain}}
rate_limit: 1000000`
	slow := newTimedProxy(b, *rpcDelay, node)
	guard, _ := startProgram(b, install(b, gt.Config(config, slow.url)))
	guard.mark = `"decision"`
	return slowGuard{endpoint: guard, node: slow}
}

// BenchmarkRealCalls asks about each contract call of the recorded blocks on a new block, and once more on the next.
// Each block has new daemons, which have seen nothing of the chain.
func BenchmarkRealCalls(b *testing.B) {
	all := &costs{byKind: map[string][]cost{}}
	var blocks sync.WaitGroup
	for _, path := range must(filepath.Glob(filepath.Join(reference.Path(b, "mainnet"), "*.json.gz"))) {
		node := startReplayNode(b, readRecordedBlock(b, path))
		guards := map[string]slowGuard{"tracer": startSlowGuard(b, node.url), "plain": startSlowGuard(b, plainNode(b, node.url))}
		blocks.Go(func() { all.replay(b, node, guards) })
	}
	blocks.Wait()
	all.log(b)
}

func (c *costs) replay(b *testing.B, node replayNode, guards map[string]slowGuard) {
	asked := 0
	for _, tx := range node.block.Txs {
		if !isPayment(tx) {
			for _, when := range []string{"first", "again"} {
				for name, guard := range guards {
					c.measure(b, name+", "+when, guard.endpoint, guard.node, gt.JSON(b, dryRunOf(tx)))
				}
				node.mineEmpty()
			}
			asked++
			if *forkEvery > 0 && asked%*forkEvery == 0 {
				c.measureFork(b, node, tx)
			}
		}
		node.mine(tx)
	}
}

// measureFork has a fresh fork of anvil trace the call. The fork's start is not counted.
func (c *costs) measureFork(b *testing.B, node replayNode, tx recordedTx) {
	slow := newTimedProxy(b, *rpcDelay, node.url)
	peer, fork := startFork(b, slow.url)
	call := object{"from": tx.From, "to": tx.To, "value": tx.Value, "data": tx.Data, "gas": tx.Gas}
	params := list{call, "latest", object{"tracer": "callTracer"}}
	peer.mark = `"jsonrpc"`
	c.measure(b, "anvil's fork", peer, slow, gt.JSON(b, object{"jsonrpc": "2.0", "id": 1, "method": "debug_traceCall", "params": params}))
	gt.Must(b, fork.Process.Kill())
}

func startFork(b *testing.B, node string) (endpoint, *exec.Cmd) {
	fork := exec.CommandContext(b.Context(), foundry("anvil"), "--host", "127.0.0.1", "--port", "0",
		"--fork-url", node, "--no-storage-caching", "--no-rate-limit")
	line := awaitLine(b, fork, "Listening on")
	return anvilAt(fmt.Sprint("http://", line[strings.LastIndex(line, " ")+1:])), fork
}
