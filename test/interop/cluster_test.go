//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// The budget of 2 coins covers this many payments.
const paymentsInBudget = 200

var (
	clusterPayment = fmt.Sprintf(`{"to": %q, "value": "10000000000000000"}`, friend)
	clusterBurn    = `{"to": "0x0000000000000000000000000000000000000000", "value": "1"}`
)

// callers keep a daemon busy, and note what it answers.
type callers struct {
	client *client.Conn

	mu       sync.Mutex
	answered map[string]string // the proof of each id
	refused  map[string]int    // by error
	servedAt [8]time.Time      // when each caller sent the last request that got a verdict
}

func (c *callers) ask(t *testing.T, caller int, request string) (v verdict.Verdict) {
	began := time.Now()
	sealed, err := c.client.Check(t.Context(), []byte(request))
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || json.Unmarshal(sealed, &v) != nil {
		c.refused[fmt.Sprint(err)]++
		return v
	}
	c.answered[v.ID] = v.Proof.JWS
	c.servedAt[caller] = began
	return v
}

func (c *callers) run(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for caller := range c.servedAt {
		running.Go(func() {
			for i := caller; ctx.Err() == nil; i++ {
				c.ask(t, caller, []string{clusterPayment, clusterBurn, clusterBurn, clusterBurn}[i%4])
				// The pause sets the pace of a caller's requests.
				time.Sleep(30 * time.Millisecond)
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// resume waits until every caller has a verdict on a request that it sent from now on.
func (c *callers) resume(t *testing.T, after string, within time.Duration) {
	t.Helper()
	began := time.Now()
	hasResumed := gt.Eventually(within, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return !slices.ContainsFunc(c.servedAt[:], began.After)
	})
	if !hasResumed {
		t.Fatalf("work has not resumed %s after %s", within, after)
	}
	t.Logf("%.1f s after %s, every caller had a new verdict", time.Since(began).Seconds(), after)

	// The next fault must strike a cluster that is at work, and not one that has only just recovered.
	const furtherVerdicts = 50
	target := c.answerCount() + furtherVerdicts
	if !gt.Eventually(within, func() bool { return c.answerCount() >= target }) {
		t.Fatalf("work resumed after %s, and then stopped", after)
	}
}

func (c *callers) answerCount() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.answered)
}

func TestAClusterLosesWorkersAndServers(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	cluster := newNATSCluster(t)
	cluster.start(t)
	base := strings.Replace(gt.LocalConfig(node.URL, `{asset: native, per_day: "2"}`), "poll: 24h", "poll: 500ms", 1)
	withoutPolicy, _, _ := strings.Cut(base, "wallets:")
	var workers [2]*exec.Cmd
	for i := range workers {
		workers[i] = install(t, cluster.config(withoutPolicy, "worker")).command(t, binary, "run", "--roles", "verify,decode,simulate")
		awaitLine(t, workers[i], "is running")
	}
	in := install(t, cluster.config(base, "owner"))
	owner := in.command(t, binary, "run", "--roles", "sign")
	address := regexp.MustCompile(`http://\S+`).FindString(awaitLine(t, owner, "is running"))
	load := &callers{
		client:   &client.Conn{URL: address, Token: must(in.home.Token(home.Agent))},
		answered: map[string]string{},
		refused:  map[string]int{},
	}
	subscriber := cluster.connect(t, "subscriber")
	gt.ExpectNoForgery(t, cluster.connect(t, "owner"), cluster.connect(t, "agent"), subscriber, clusterBurn)

	stop := load.run(t)
	defer stop()
	load.resume(t, "the start", 10*time.Second)
	unjudged := map[common.Hash]bool{}
	// Just as the processes have gone, the wallet sends a transaction unchecked.
	lose := func(cmds ...*exec.Cmd) {
		killProcess(t, cmds...)
		unjudged[node.Mined(t, gt.Tx{To: relayer.Address}).TxHash] = true
	}
	lose(workers[0])
	load.resume(t, "a worker was killed", 10*time.Second)
	lose(cluster.servers[0])
	load.resume(t, "a server was killed", 24*time.Second)
	lose(cluster.servers[1:]...)
	cluster.start(t)
	load.resume(t, "all servers were killed and started again", 24*time.Second)
	stop()
	// Use up what the callers have left of the budget.
	for range 2*paymentsInBudget + 1 {
		if load.ask(t, 0, clusterPayment).Decision == verdict.Review {
			break
		}
	}

	// The watchers' lane is back too.
	unjudged[node.Mined(t, gt.Tx{To: relayer.Address, Value: ether(1)}).TxHash] = true
	stored := awaitVerdictsOn(t, load.client, unjudged)
	expectSoundLog(t, stored, load.answered)
	t.Logf("%d verdicts answered, %d stored; errors: %v", len(load.answered), len(stored), load.refused)
	expectInStream(t, subscriber, stored)
	gt.Must(t, in.command(t, binary, "audit").Run())

	// An owner can start while a server is down, and all can stop while all are.
	killProcess(t, owner, cluster.servers[2])
	owner, load.client.URL, _ = in.run(t)
	if v := load.ask(t, 0, clusterPayment); v.Decision != verdict.Review {
		t.Errorf("after a restart, a payment over the budget gets %+v, %v", v, load.refused)
	}
	killProcess(t, cluster.servers[:2]...)
	began := time.Now()
	for _, cmd := range []*exec.Cmd{owner, workers[1]} {
		gt.Must(t, errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()))
	}
	t.Logf("with no server, stopping took %.1f s", time.Since(began).Seconds())
}

// awaitVerdictsOn returns all verdicts, once each of the mined transactions has one.
func awaitVerdictsOn(t *testing.T, conn *client.Conn, mined map[common.Hash]bool) (stored []verdict.Verdict) {
	t.Helper()
	unjudged := maps.Clone(mined)
	areJudged := gt.Eventually(20*time.Second, func() bool {
		stored = allVerdicts(t, conn)
		for _, v := range stored {
			if v.Source == verdict.FromBlock {
				delete(unjudged, *v.TxHash)
			}
		}
		return len(unjudged) == 0
	})
	if !areJudged {
		t.Fatalf("transactions that were sent unchecked got no verdict: %v", unjudged)
	}
	return stored
}

// expectSoundLog wants each answer to be stored once and unchanged, and the budget to be used up exactly.
func expectSoundLog(t *testing.T, stored []verdict.Verdict, answered map[string]string) {
	t.Helper()
	proofs := map[string]string{}
	authorised := 0
	for _, v := range stored {
		isFalselySafe := v.Decision == verdict.Safe && *v.Subject.To != friend
		if proofs[v.ID] != "" || isFalselySafe {
			t.Errorf("stored twice, or falsely safe: %+v", v)
		}
		proofs[v.ID] = v.Proof.JWS
		if v.Authorises {
			authorised++
		}
	}
	for id, jws := range answered {
		if proofs[id] != jws {
			t.Errorf("%s was answered, and is lost or changed", id)
		}
	}
	if authorised != paymentsInBudget {
		t.Errorf("%d payments were authorised", authorised)
	}
}

// expectInStream wants a subscriber to get each of the stored verdicts.
func expectInStream(t *testing.T, subscriber *nats.Conn, stored []verdict.Verdict) {
	t.Helper()
	missing := map[string]bool{}
	for _, v := range stored {
		missing[v.ID] = true
	}
	reader := must(must(jetstream.New(subscriber)).OrderedConsumer(t.Context(), "VERDICTS", jetstream.OrderedConsumerConfig{}))
	messages := must(reader.Messages())
	defer messages.Stop()
	for len(missing) > 0 {
		message, err := messages.Next(jetstream.NextMaxWait(15 * time.Second))
		if err != nil {
			t.Fatalf("%d verdicts are not in the stream: %v", len(missing), err)
		}
		var v verdict.Verdict
		gt.Must(t, json.Unmarshal(message.Data(), &v))
		delete(missing, v.ID)
	}
}

// allVerdicts returns them newest first.
func allVerdicts(t *testing.T, conn *client.Conn) (all []verdict.Verdict) {
	t.Helper()
	query := url.Values{"limit": {"200"}}
	for {
		var page verdict.Page[verdict.Verdict]
		gt.Must(t, json.Unmarshal(must(conn.Get(t.Context(), "/v1/verdicts", query)), &page))
		all = append(all, page.Items...)
		if page.Next == "" {
			return all
		}
		query.Set("cursor", page.Next)
	}
}

func TestANATSServerThatWantsACertificate(t *testing.T) {
	cluster := newNATSCluster(t)
	cert := filepath.Join(cluster.dirs[0], "server.pem")
	key := filepath.Join(cluster.dirs[0], "server.key")
	_, port, _ := strings.Cut(cluster.clients[0], ":")
	settings := filepath.Join(cluster.dirs[0], "server.conf")
	gt.Must(t, os.WriteFile(settings, []byte("max_payload: 7MB"), 0o600))
	server := exec.CommandContext(t.Context(), cluster.program, "-c", settings, "-a", "127.0.0.1", "-p", port,
		"-js", "-sd", cluster.dirs[0], "--tlsverify", "--tlscert", cert, "--tlskey", key, "--tlscacert", cluster.ca)
	awaitLine(t, server, "Server is ready")
	base := gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL)
	with := func(tls string) installation {
		external := fmt.Sprintf(`url: "tls://%s", tls: {%s}`, cluster.clients[0], tls)
		return install(t, strings.Replace(base, `listen: "127.0.0.1:0"`, external, 1))
	}
	for tls, want := range map[string]string{"": "check nats.tls.ca", fmt.Sprintf("ca: %q", cluster.ca): "nats.tls"} {
		cmd := with(tls).command(t, binary, "run")
		cmd.Stderr = nil
		if output, _ := cmd.CombinedOutput(); !strings.Contains(string(output), want) || strings.Contains(string(output), "127.0.0.1") {
			t.Errorf("with tls: {%s}, got %s", tls, output)
		}
	}
	_, address, token := with(fmt.Sprintf("ca: %q, cert: %q, key: %q", cluster.ca, cert, key)).run(t)
	_, err := (&client.Conn{URL: address, Token: token}).Check(t.Context(), []byte(clusterPayment))
	gt.Must(t, err)
}
