//go:build interop

package interop

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"math/big"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/reference"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

var (
	soakTime   = flag.Duration("soak", 10*time.Minute, "how long BenchmarkMemory keeps up its load")
	registryAt = flag.String("registry", "", "the absolute path of a checkout of the ERC-7730 registry, for BenchmarkMemory")
)

func numbered(n int) common.Address {
	return common.BytesToAddress(crypto.Keccak256(big.NewInt(int64(n)).Bytes()))
}

// BenchmarkMempoolFilter takes transactions from the node's JSON to the answer, on one core.
func BenchmarkMempoolFilter(b *testing.B) {
	const (
		watched = 10_000
		pending = 200_000
	)
	m := newTrading(b)
	var (
		wallets []string
		texts   [][]byte
	)
	for i := range watched {
		wallets = append(wallets, fmt.Sprintf("{address: %q}", numbered(i)))
	}
	m.send(relayer, approve(usdc, swapRouter, dollars(1e6)))
	for _, tx := range []gt.Tx{m.payment(), m.swap()} {
		var text json.RawMessage
		m.rpc(&text, "eth_getTransactionByHash", m.send(relayer, tx).TxHash)
		original := fmt.Sprintf(`"from":"%#x"`, relayer.Address)
		for i := range 500 {
			// One in a hundred is from a watched address.
			sender := numbered(i + min(i%100, 1)*watched)
			texts = append(texts, []byte(strings.Replace(string(text), original, fmt.Sprintf(`"from":"%#x"`, sender), 1)))
		}
	}
	cfg := must(config.Parse([]byte(m.config(shared.url, strings.Join(wallets, ", ")))))
	c := watchers.Chain{Client: chain.NewClient(cfg.Chains[0]), Policy: new(policy.Current)}
	c.Policy.Store(cfg.Policy)
	filter := c.Filter()

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	began := time.Now()
	found := 0
	for i := range pending {
		var tx chain.Transaction
		gt.Must(b, tx.UnmarshalJSON(texts[i%len(texts)]))
		if filter.Concerns(tx) {
			found++
		}
	}
	b.ReportMetric(pending/time.Since(began).Seconds(), "transactions/s")
	if found != pending/100 {
		b.Errorf("%d concern a watched address", found)
	}
}

// BenchmarkLargeStore fills a store with copies of a real verdict, each indexed as another.
func BenchmarkLargeStore(b *testing.B) {
	m := newTrading(b)
	in := install(b, unwatched(shared.url))
	guard, daemon := startProgram(b, in)
	guard.post(b, m.request(m.payment()))
	gt.Must(b, cmp.Or(daemon.Process.Signal(syscall.SIGTERM), daemon.Wait()))
	did := proof.NewIdentity(must(in.home.Key())).DID()

	for _, size := range []int{100_000, 1_000_000} {
		records := must(store.Open(in.home.StorePath(), did))
		fill(b, records, size)
		for name, filter := range map[string]verdict.Filter{
			"wallet":   {Wallet: new(numbered(7))},
			"combined": {Wallet: new(numbered(7)), Decision: verdict.Reject, Finding: "address-poisoning"},
			"old":      {Wallet: new(numbered(7)), Until: firstVerdict.Add(50_000 * time.Second)},
		} {
			var times []time.Duration
			filter.Limit = 20
			for range 2000 {
				began := time.Now()
				if page := must(records.Verdicts(filter)); len(page.Items) != filter.Limit {
					b.Fatalf("%s finds %d", name, len(page.Items))
				}
				times = append(times, time.Since(began))
			}
			b.ReportMetric(float64(percentile(times, 50).Microseconds()), fmt.Sprintf("%s-%dk-µs", name, size/1000))
		}
		gt.Must(b, records.Close())
		timeLists(b, in, size)
		var starts []time.Duration
		for range 5 {
			began := time.Now()
			_, daemon := startProgram(b, in)
			starts = append(starts, time.Since(began))
			gt.Must(b, cmp.Or(daemon.Process.Signal(syscall.SIGTERM), daemon.Wait()))
		}
		reportTime(b, percentile(starts, 50), "start-%dk-ms", size/1000)
	}
}

// timeLists asks a running daemon the operator's questions over HTTP.
func timeLists(b *testing.B, in installation, size int) {
	daemon, base, token := in.run(b)
	conn := client.Conn{URL: base, Token: token, HTTP: http.DefaultClient}
	for name, target := range map[string]string{
		"list":         "/v1/verdicts?wallet=" + numbered(7).Hex(),
		"counterparty": "/v1/verdicts?counterparty=" + numbered(1007).Hex(),
		"agent-state":  "/v1/verdicts?agent=agent-7&state=lapsed",
		"reviews":      "/v1/reviews?limit=20",
		"short-id":     "/v1/verdicts/" + verdict.ShortID(idOfCopy(size/2)),
	} {
		address := must(url.Parse(target))
		var times []time.Duration
		for range 200 {
			began := time.Now()
			if answer := must(conn.Get(b.Context(), address.Path, address.Query())); !bytes.Contains(answer, []byte(`"decision"`)) {
				b.Fatalf("%s finds nothing", name)
			}
			times = append(times, time.Since(began))
		}
		reportTime(b, percentile(times, 50), "%s-%dk-ms", name, size/1000)
	}
	gt.Must(b, cmp.Or(daemon.Process.Signal(syscall.SIGTERM), daemon.Wait()))
}

// idOfCopy is like an id that the guard makes from the time: it has an ordered start, and a random end.
func idOfCopy(n int) string { return fmt.Sprintf("%08x-0000-7000-8000-%x", n, numbered(n).Bytes()[:6]) }

var firstVerdict = time.Now().Add(time.Hour)

// fill spreads verdicts over 50 wallets and 1,000 payees, a second apart. One in 21 is a reject, and one in 101 a review.
func fill(b *testing.B, records *store.Store, size int) {
	sealed := must(records.After(store.Verdicts, 0))[0].JSON
	var v verdict.Verdict
	gt.Must(b, json.Unmarshal(sealed, &v))
	original := []byte(v.ID)
	for have := int(must(records.Len(store.Verdicts))); have < size; {
		gt.Must(b, records.Update(func(tx store.Tx) (err error) {
			for end := min(have+2000, size); have < end && err == nil; have++ {
				v.Seq, v.Prev = tx.Head()
				v.Seq++
				v.ID = idOfCopy(have)
				v.CreatedAt = firstVerdict.Add(time.Duration(have) * time.Second)
				v.Wallet = new(numbered(have % 50))
				v.Agent = fmt.Sprint("agent-", have%50)
				v.Calls[0].To = new(numbered(1000 + have%1000))
				v.Digest = crypto.Keccak256Hash([]byte(v.ID))
				v.Decision = verdict.Safe
				v.Findings = nil
				v.Authorises = have%21 != 0
				if !v.Authorises {
					v.Decision = verdict.Reject
					v.Findings = []verdict.Finding{{Code: "address-poisoning"}}
				}
				if have%101 == 0 && v.Authorises {
					v.Decision = verdict.Review
					v.Authorises = false
				}
				err = tx.AddVerdict(&v, bytes.Replace(sealed, original, []byte(v.ID), 1))
				// The newest few hundred reviews still wait.
				if err == nil && v.AsksOperator() && size-have < 25_000 {
					err = tx.UpdateQueue(&v, time.Now())
				}
			}
			return err
		}))
	}
}

// resident returns a line of a process's status on Linux, in MiB.
func resident(pid int, line string) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))
	return must(strconv.ParseFloat(string(regexp.MustCompile(line + `:\s+(\d+)`).FindSubmatch(status)[1]), 64)) / 1024
}

// BenchmarkMemory reads both the whole resident set, and the part that is not mapped from the program and the store.
func BenchmarkMemory(b *testing.B) {
	const (
		callers   = 16
		perSecond = 200
	)
	m := newTrading(b)
	if *registryAt == "" {
		*registryAt = reference.Path(b, "erc7730-registry")
	}
	in := install(b, strings.Replace(m.config(shared.url, ""), `registry: "off"`, fmt.Sprintf("registry: %q", *registryAt), 1))
	gt.Must(b, in.command(b, binary, "metadata", "sync").Run())
	guard, daemon := startProgram(b, in)
	report := func(when string) {
		b.ReportMetric(resident(daemon.Process.Pid, "VmRSS"), when+"-rss-MiB")
		b.ReportMetric(resident(daemon.Process.Pid, "RssAnon"), when+"-own-MiB")
	}
	// The idle figure is read after the daemon has had this long to settle.
	time.Sleep(10 * time.Second)
	report("0-idle")

	var load sync.WaitGroup
	began := time.Now()
	bodies := m.mixed(20_000, m.request)
	turns := time.Tick(time.Second / perSecond)
	for caller := range callers {
		load.Go(func() {
			for i := caller; time.Since(began) < *soakTime; i += callers {
				<-turns
				guard.post(b, bodies[i%len(bodies)])
			}
		})
	}
	for fifth := 1; fifth <= 5; {
		m.rpc(nil, "evm_mine")
		if time.Since(began) >= *soakTime*time.Duration(fifth)/5 {
			report(fmt.Sprintf("%d-of-5", fifth))
			fifth++
		}
		time.Sleep(blockTime)
	}
	load.Wait()
	b.ReportMetric(resident(daemon.Process.Pid, "VmHWM"), "peak-rss-MiB")
	b.ReportMetric(float64(must(os.Stat(in.home.StorePath())).Size()>>20), "store-MiB")
}
