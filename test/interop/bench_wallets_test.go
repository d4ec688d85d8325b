//go:build interop

package interop

import (
	"flag"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/console"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

var walletCount = flag.Int("wallets", 10_000, "how many wallets BenchmarkManyWallets watches")

// crowd is a daemon that watches many wallets, on a geth of its own.
type crowd struct {
	watch
	b     *testing.B
	in    installation
	node  *devnet.Node
	proxy *timedProxy
	guard endpoint
}

// BenchmarkManyWallets counts the calls to the node, and takes the time, of each thing that could grow with the wallets.
func BenchmarkManyWallets(b *testing.B) {
	c := newCrowd(b)
	c.measure("start", c.start)
	c.measure("empty-block", c.mineEmptyBlock)
	c.measure("event", c.sendUnchecked)
	c.measureVerdicts()
	c.measure("status", func() { gt.Must(b, c.in.command(b, binary, "status").Run()) })
	key := gt.ConsoleKey(b, fetch[api.Status](c.watch, "/v1/status", nil).Console)
	c.measure("overview", func() { c.showOverview(key) })
	c.measure("budgets", func() { fetch[verdict.Budgets](c.watch, "/v1/budgets", nil) })
	c.measure("allowances", c.listAllowances)
	b.ReportMetric(0, "ns/op")
}

func newCrowd(b *testing.B) *crowd {
	node := must(devnet.Start(devnet.Options{ChainID: 1337}))
	b.Cleanup(func() { gt.Must(b, node.Close()) })
	node.Mine()
	var others []string
	for i := range *walletCount - 1 {
		others = append(others, fmt.Sprintf("{address: %q}, ", numbered(i)))
	}
	// The wallet that acts comes last, where a search of the list takes longest.
	const config = `chains: {local: {id: 1337, rpc: [%q], poll: 1s, safe_api: "off"}}
rate_limit: 1000000
wallets: [%s{address: %q}]`
	proxy := newTimedProxy(b, 0, node.URL)
	return &crowd{b: b, node: node, proxy: proxy, in: install(b, gt.Config(config, proxy.url, strings.Join(others, ""), wallet))}
}

// measure also counts the calls that follow the work, until the daemon only polls.
func (c *crowd) measure(name string, work func()) {
	c.proxy.take()
	began := time.Now()
	work()
	took := time.Since(began)
	const callsOfPolling = 10
	for before := -callsOfPolling; c.proxy.calls()-before >= callsOfPolling; {
		before = c.proxy.calls()
		time.Sleep(time.Second)
	}
	reportTime(c.b, took, "%s-ms", name)
	c.b.ReportMetric(float64(c.proxy.calls()), name+"-calls")
}

func (c *crowd) await(what string, done func() bool) {
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.b.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (c *crowd) start() {
	_, url, token := c.in.run(c.b)
	c.guard = endpoint{url: url + "/v1/check", token: token, mark: `"decision"`}
	operator := &client.Conn{URL: url, Token: must(c.in.home.Token(home.Operator)), HTTP: http.DefaultClient}
	c.watch = watch{t: c.b, client: operator}
	c.awaitStep()
}

// awaitStep returns when the block watcher next ends a step.
func (c *crowd) awaitStep() {
	since := time.Now()
	c.await("the block watcher", func() bool {
		return slices.ContainsFunc(c.watchers(), func(s watchers.Status) bool {
			return s.Name == watchers.Blocks && s.State == watchers.Watching && s.SeenAt.After(since)
		})
	})
}

func (c *crowd) mineEmptyBlock() {
	c.node.Mine()
	// The first step may have begun before the block.
	c.awaitStep()
	c.awaitStep()
}

// sendUnchecked mines a transaction that had no verdict, and waits for its alert.
func (c *crowd) sendUnchecked() {
	receipt := must(c.node.Send(c.b.Context(), devnet.Wallet, friend, big.NewInt(1), nil))
	c.await("the alert", func() bool { return len(c.verdictsOn(receipt.TxHash, verdict.FromBlock)) > 0 && len(c.alerts()) > 0 })
}

func (c *crowd) measureVerdicts() {
	var times []time.Duration
	for i := range int64(50) {
		approval := approve(wrapped, friend, big.NewInt(i))
		approval.From = wallet
		approval.DryRun = true
		times = append(times, c.guard.post(c.b, gt.JSON(c.b, approval)))
	}
	reportTime(c.b, percentile(times, 50), "verdict-ms")
}

func (c *crowd) showOverview(key string) {
	request := must(http.NewRequestWithContext(c.b.Context(), http.MethodGet, strings.TrimSuffix(c.guard.url, "v1/check"), nil))
	request.Header.Set(console.SessionHeader, key)
	response, err := benchClient.Do(request)
	gt.Must(c.b, err)
	defer response.Body.Close()
	page := must(io.ReadAll(response.Body))
	if response.StatusCode != http.StatusOK {
		c.b.Errorf("the overview answers %s", response.Status)
	}
	c.b.ReportMetric(float64(len(page)>>10), "overview-KiB")
}

func (c *crowd) listAllowances() {
	searches := fetch[verdict.Allowances](c.watch, "/v1/allowances", nil).Searches
	unfinished := slices.DeleteFunc(searches, func(search verdict.AllowanceSearch) bool { return search.Complete })
	c.b.ReportMetric(float64(len(unfinished)), "allowances-unfinished")
}
