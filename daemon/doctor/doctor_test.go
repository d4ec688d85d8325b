//go:build unix

package doctor

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/safeservice"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

func setUp(t *testing.T, format string, args ...any) Options {
	t.Helper()
	dir := t.TempDir()
	gt.Must(t, os.Chmod(dir, 0o700))
	path := filepath.Join(dir, "clearwatch.yaml")
	gt.Must(t, os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600))
	cfg, err := config.Load(path)
	gt.Must(t, err)
	gt.Must(t, gt.OnlyLoopback(cfg))
	return Options{Home: home.Home(dir), Config: cfg, Timeout: 20 * time.Second}
}

// expect looks for each line, as "group name state", and a part of its detail or fix.
func expect(t *testing.T, options Options, want map[string]string) {
	t.Helper()
	report := Run(t.Context(), options)
	got := map[string]string{}
	for _, check := range report.Checks {
		got[fmt.Sprint(check.Group, " ", check.Name, " ", check.State)] += check.Detail + " " + check.Fix + "\n"
		if (check.State == Failed || check.State == Warning) && check.Fix == "" {
			t.Errorf("no fix in %+v", check)
		}
	}
	whole, _ := json.Marshal(report)
	for line, part := range want {
		if text, ok := got[line]; !ok || !strings.Contains(text, part) {
			t.Errorf("no %q with %q in %s", line, part, whole)
		}
	}
	if strings.Contains(string(whole), "hush") || strings.Contains(string(whole), "127.0.0.1:") {
		t.Errorf("a URL or key shows in %s", whole)
	}
}

func webSocketURL(httpURL string) string { return "ws" + strings.TrimPrefix(httpURL, "http") }

func TestEndpoints(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	safe, err := node.NewSafe(t.Context(), devnet.Wallet)
	gt.Must(t, err)
	service := safeservice.New(safeservice.Options{Key: "hush-key"})
	service.Index(safe.Address, safeservice.Info{Threshold: 1})
	hosted := httptest.NewServer(service)
	defer hosted.Close()
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an alert was sent") }))
	defer hook.Close()
	missing := httptest.NewServer(http.NotFoundHandler())
	defer missing.Close()
	setUpWith := func(t *testing.T, chain, registry, kaiSign string) Options {
		return setUp(t, "chains: {local: {%s, safe_api: %q}}\nwallets: [{address: %s}]\nsafes: [{address: %s, chains: local}]\n"+
			"metadata: {registry: %q, kaisign: {chain: local, address: %s}}\nnotify: [{kind: slack, url: %q}]",
			chain, hosted.URL+"/api", devnet.Wallet.Address, safe.Address, registry, kaiSign, hook.URL+"/hush-hush")
	}
	kaiSign := node.Registry("B").Address.Hex()

	t.Run("all is well", func(t *testing.T) {
		options := setUpWith(t, fmt.Sprintf("id: 1337, rpc: %q, ws: %q", node.URL, node.WS), t.TempDir(), kaiSign)
		options.SafeAPIKey = "hush-key"
		expect(t, options, map[string]string{
			"local rpc[0] ok":           "chain 1337, at block",
			"local ws ok":               "",
			"local prefetch ok":         "prestateTracer",
			"local mempool ok":          "by a subscription",
			"local Safe ok":             "service knows it",
			"local KaiSign ok":          "generation B",
			"descriptors source ok":     "",
			"descriptors files warning": "metadata sync",
			"guard notify[0] ok":        "slack",
			"guard daemon warning":      "clearwatch run",
			"secrets modes ok":          "",
		})
	})
	t.Run("a lesser node", func(t *testing.T) {
		lesser := relay.Start(t, node.URL)
		deadURL := missing.URL + "/hush-hush"
		chain := fmt.Sprintf("id: 1337, rpc: [%q, %q], ws: %q", deadURL, lesser.URL, webSocketURL(deadURL))
		options := setUpWith(t, chain, missing.URL+"/hush-hush.zip", devnet.Wallet.Address.Hex())
		options.SafeAPIKey = "hush-wrong"
		lesser.Without("debug_traceCall")
		expect(t, options, map[string]string{
			"local rpc[0] warning":      "chains.local.rpc[0]",
			"local rpc[1] ok":           "",
			"local ws warning":          "chains.local.ws",
			"local prefetch ok":         "eth_createAccessList",
			"local mempool ok":          "pending filter",
			"local Safe failed":         "refuses the API key",
			"local KaiSign failed":      "no contract",
			"descriptors source failed": "404",
		})
	})
	t.Run("a node without overrides", func(t *testing.T) {
		plain := relay.Start(t, node.URL).WithoutOverrides()
		expect(t, setUpWith(t, fmt.Sprintf("id: 1337, rpc: %q, poll: 10ms", plain.URL), "off", kaiSign), map[string]string{
			"local prefetch warning": "state overrides",
		})
	})
	t.Run("a bare node", func(t *testing.T) {
		bare := relay.Start(t, node.URL)
		bare.Without("debug_traceCall", "eth_createAccessList", "eth_newPendingTransactionFilter", "txpool_status", "txpool_contentFrom")
		expect(t, setUpWith(t, fmt.Sprintf("id: 1337, rpc: %q, poll: 10ms", bare.URL), "off", kaiSign), map[string]string{
			"local prefetch warning": "debug_traceCall",
			"local ws off":           "",
			"local Safe failed":      "SAFE_API_KEY is not set",
			"descriptors source off": "",
		})
	})
	t.Run("another chain", func(t *testing.T) {
		options := setUpWith(t, fmt.Sprintf("id: 5, rpc: %q", node.URL), "off", kaiSign)
		expect(t, options, map[string]string{"local rpc[0] failed": "chain 1337, not 5"})
	})
	t.Run("a stale head", func(t *testing.T) {
		old := relay.Start(t, node.URL)
		old.OnCall(func(call *relay.Call) string {
			if call.Method == "eth_getBlockByNumber" {
				call.Params[0] = json.RawMessage(`"0x0"`)
			}
			return ""
		})
		options := setUpWith(t, fmt.Sprintf("id: 1337, rpc: %q, max_head_age: 1ms", old.URL), "off", kaiSign)
		expect(t, options, map[string]string{"local rpc[0] failed": "it lags"})
	})
}

func TestSilentEndpointsFail(t *testing.T) {
	release := make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer silent.Close()
	defer close(release)
	options := setUp(t, "chains:\n  a: {id: 7, rpc: [%[1]q, %[1]q, %[1]q]}\n  b: {id: 8, rpc: [%[1]q, %[1]q], ws: %[2]q}\n"+
		"metadata: {registry: %[1]q}", silent.URL, webSocketURL(silent.URL))
	options.Timeout = time.Second
	expect(t, options, map[string]string{
		"a rpc[2] failed":           "in time",
		"b rpc[1] failed":           "in time",
		"b ws warning":              "",
		"descriptors source failed": "",
	})
}

// No endpoint answers until all have been asked, so a doctor that tried them in turn would give up on the first.
func TestEndpointsAreTriedTogether(t *testing.T) {
	paths := []string{"/a0", "/a1", "/a2", "/b0", "/b1", "/ws", "/registry"}
	asked := map[string]chan struct{}{}
	markAsked := map[string]func(){}
	for _, path := range paths {
		asked[path] = make(chan struct{})
		markAsked[path] = sync.OnceFunc(func() { close(asked[path]) })
	}
	endpoints := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A server notices that its caller has left only once the body is read.
		_, _ = io.Copy(io.Discard, r.Body)
		markAsked[r.URL.Path]()
		for _, other := range paths {
			select {
			case <-asked[other]:
			case <-r.Context().Done():
				t.Errorf("%s was given up before %s was asked", r.URL.Path, other)
				return
			}
		}
		http.NotFound(w, r)
	}))
	defer endpoints.Close()
	const config = `chains:
  a: {id: 7, rpc: ["%[1]s/a0", "%[1]s/a1", "%[1]s/a2"]}
  b: {id: 8, rpc: ["%[1]s/b0", "%[1]s/b1"], ws: "%[2]s/ws"}
metadata: {registry: "%[1]s/registry"}`
	options := setUp(t, config, endpoints.URL, webSocketURL(endpoints.URL))
	expect(t, options, map[string]string{"a rpc[2] failed": "", "b rpc[1] failed": "", "b ws warning": "", "descriptors source failed": ""})
}

func TestCluster(t *testing.T) {
	s, err := server.NewServer(&server.Options{
		Host:       "127.0.0.1",
		Port:       -1,
		MaxPayload: 7 << 20,
		Username:   "owner",
		Password:   "hush",
		NoSigs:     true,
	})
	gt.Must(t, err)
	s.Start()
	defer s.Shutdown()
	if !s.ReadyForConnections(10 * time.Second) {
		t.Fatal("NATS did not start")
	}
	node := gt.StartNode(t, devnet.Options{})
	with := func(password string) Options {
		return setUp(t, "nats: {url: %q, user: owner, password: %s}\n"+
			"chains: {local: {id: 1337, rpc: %q, safe_api: off}}\nmetadata: {registry: off}", s.ClientURL(), password, node.URL)
	}
	expect(t, with("hush"), map[string]string{
		"nats cluster ok":       "",
		"nats accounts warning": "nats.intents",
	})
	expect(t, with("hush-not"), map[string]string{"nats cluster failed": "check the user and password"})

	worker := with("hush")
	worker.Worker = true
	for _, check := range Run(t.Context(), worker).Checks {
		if check.Group == "guard" || check.Name == "accounts" || check.Name == "agent" {
			t.Errorf("a worker is told %+v", check)
		}
	}
}

func TestSecrets(t *testing.T) {
	missing := httptest.NewServer(http.NotFoundHandler())
	defer missing.Close()
	options := setUp(t, "chains: {a: {id: 7, rpc: %q}}\nmetadata: {registry: off}", missing.URL+"/v2/hush-hush-hush")
	options.Timeout = time.Millisecond
	_, err := options.Home.Tokens()
	gt.Must(t, err)
	expect(t, options, map[string]string{
		"secrets modes ok":      "",
		"secrets agent warning": "--agent-user",
	})

	options.AgentUser = "nobody"
	expect(t, options, map[string]string{"secrets agent ok": "nobody"})

	options.AgentUser = strconv.Itoa(os.Getuid())
	gt.Must(t, os.Chmod(filepath.Join(string(options.Home), "operator.token"), 0o640))
	gt.Must(t, os.Chmod(options.Config.Path, 0o644))
	expect(t, options, map[string]string{
		"secrets agent failed":  "approve its own",
		"secrets modes failed":  "operator.token",
		"secrets modes warning": "seems to hold a key",
	})
}

func TestAFolderAboveTheConfigIsOpen(t *testing.T) {
	missing := httptest.NewServer(http.NotFoundHandler())
	defer missing.Close()
	options := setUp(t, "chains: {a: {id: 7, rpc: %q}}\nmetadata: {registry: off}", missing.URL)
	above := filepath.Dir(string(options.Home))
	options.Timeout = time.Millisecond
	options.AgentUser = "nobody"

	// In a sticky folder, such as /tmp, nobody can move another user's file.
	gt.Must(t, os.Chmod(above, 0o777|os.ModeSticky))
	expect(t, options, map[string]string{"secrets modes ok": ""})
	gt.Must(t, os.Chmod(above, 0o777))
	expect(t, options, map[string]string{"secrets modes failed": above})

	agent, err := user.Lookup(options.AgentUser)
	gt.Must(t, err)
	agentID, err := strconv.Atoi(agent.Uid)
	gt.Must(t, err)
	if err := os.Chown(above, agentID, -1); err != nil {
		t.Skip("only root can give a folder away")
	}
	expect(t, options, map[string]string{"secrets agent failed": above})
}

func TestWeakEndpoints(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	for range 110 {
		node.Mine()
	}
	refusing := func(answer string, refuses func(*relay.Call) bool) string {
		endpoint := relay.Start(t, node.URL)
		endpoint.OnCall(func(call *relay.Call) string {
			if refuses(call) {
				return answer
			}
			return ""
		})
		return endpoint.URL
	}
	asksForLogs := func(call *relay.Call) bool { return call.Span() > 0 }
	blind := relay.Start(t, node.URL)
	forked := relay.Start(t, node.URL)
	blind.Without("eth_getLogs", "eth_getBlockReceipts")
	forked.AddHeadField(t, "futureRoot", true)
	urls := []string{
		node.URL,
		refusing(relay.Error(-32600, "up to a 10 block range"), func(call *relay.Call) bool { return call.Span() > 10 }),
		refusing(relay.Error(-32701, "Please specify an address in your request"), asksForLogs),
		refusing(relay.Throttles["Base"], asksForLogs),
		blind.URL,
		forked.URL,
	}
	options := setUp(t, "chains: {local: {id: 1337, stack: optimism, rpc: %s, safe_api: \"off\"}}\nmetadata: {registry: \"off\"}",
		gt.JSON(t, urls))
	expect(t, options, map[string]string{
		"local rpc[0] logs ok":      "100 blocks",
		"local rpc[1] logs warning": "only 10 blocks",
		"local rpc[2] logs warning": "receipts of every block",
		"local rpc[3] logs warning": "limits its rate",
		"local rpc[4] logs warning": "neither",
		"local rpc[5] fork warning": "futureRoot",
	})
}
