package daemon_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// startNATS runs a server of the operator's, and returns its URL.
func startNATS(t *testing.T, settings string) string {
	t.Helper()
	return natsServer(t, settings).ClientURL()
}

func natsServer(t *testing.T, settings string) *server.Server {
	t.Helper()
	options := &server.Options{NoSigs: true, NoLog: true}
	configText := fmt.Sprintf("listen: \"127.0.0.1:-1\"\nmax_payload: 7MB\njetstream {store_dir: %q}\n%s", t.TempDir(), settings)
	gt.Must(t, options.ProcessConfigString(configText))
	s, err := server.NewServer(options)
	gt.Must(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(waitTimeout) {
		t.Fatal("NATS did not start")
	}
	return s
}

// shippedAccounts has the password secret for everyone.
func shippedAccounts(t *testing.T) string {
	t.Helper()
	accounts, err := os.ReadFile("../configs/nats/accounts.conf")
	gt.Must(t, err)
	return regexp.MustCompile(`\$NATS_\w+`).ReplaceAllString(string(accounts), "secret")
}

func withNATS(configText, format string, args ...any) string {
	return strings.Replace(configText, `listen: "127.0.0.1:0"`, fmt.Sprintf(format, args...), 1)
}

// signingOwner is an owner on a cluster that leaves all but signing to workers.
type signingOwner struct {
	*gt.Guard
	url          string
	config       string
	workerConfig string // a config with no wallets
}

func startSigningOwner(t *testing.T, node gt.Node) signingOwner {
	t.Helper()
	url := startNATS(t, shippedAccounts(t))
	local := gt.LocalConfig(node.URL)
	const logins = "user: owner, password: secret, " +
		"intents: {user: owner-intents, password: secret}, events: {user: owner-events, password: secret}"
	owner := signingOwner{url: url, config: withNATS(local, "url: %q, %s", url, logins)}
	owner.workerConfig, _, _ = strings.Cut(withNATS(local, "url: %q, user: worker, password: secret", url), "wallets:")
	h := home.Home(t.TempDir())
	options := daemon.Options{Roles: daemon.Roles{"sign"}, Log: gt.Logger(t)}
	d, err := daemon.StartWith(t.Context(), h, parseConfig(t, owner.config), options)
	gt.Must(t, err)
	t.Cleanup(func() { gt.Must(t, d.Stop()) })
	owner.Guard = &gt.Guard{Daemon: d, Home: h}
	return owner
}

func startWorker(t *testing.T, configText string) *daemon.Worker {
	t.Helper()
	dir := t.TempDir()
	roles := daemon.Roles{"verify", "decode", "simulate"}
	worker, err := daemon.StartWorker(t.Context(), home.Home(dir), parseConfig(t, configText), roles, gt.Logger(t))
	gt.Must(t, err)
	t.Cleanup(func() {
		gt.Must(t, worker.Stop())
		if files, _ := os.ReadDir(dir); len(files) > 0 {
			t.Errorf("the worker left %v", files)
		}
	})
	return worker
}

func TestAWorkerUsesTheOwnersPolicy(t *testing.T) {
	t.Parallel()
	owner := startSigningOwner(t, gt.StartNode(t, devnet.Options{}))
	startWorker(t, owner.workerConfig+fmt.Sprintf("trusted: [{name: stale, address: %q}]", friend))
	// It is decode that puts names to addresses.
	if v := owner.Check(t, payment); !v.Authorises || strings.Contains(v.Summary, "stale") {
		t.Errorf("got %+v", v)
	}
	gt.Must(t, owner.Reload(owner.config+fmt.Sprintf("trusted: [{name: payroll, address: %q}]", friend)))
	if v := owner.Check(t, payment); !v.Authorises || !strings.Contains(v.Summary, "payroll") {
		t.Errorf("after a reload, got %+v", v)
	}
	if err := startAndStop(t, home.Home(t.TempDir()), owner.config); !strings.Contains(fmt.Sprint(err), "another clearwatch signs") {
		t.Errorf("a second owner gets %v", err)
	}
}

// It is not parallel, as it changes the version.
func TestAWorkerThatDiffersGetsNothingSigned(t *testing.T) {
	node := gt.StartNode(t, devnet.Options{})
	folder := t.TempDir()
	gt.Must(t, os.WriteFile(filepath.Join(folder, "token.json"), fmt.Appendf(nil, `{
		"context": {"contract": {"deployments": [{"chainId": 1337, "address": %q}]}},
		"display": {"formats": {"totalSupply()": {"intent": "Nothing to see", "fields": []}}}}`, friend), 0o600))
	owner := startSigningOwner(t, node)
	differing := func(from, to string) string { return strings.Replace(owner.workerConfig, from, to, 1) }
	for name, tc := range map[string]struct{ config, version, want string }{
		"descriptors": {differing("metadata: {", fmt.Sprintf("metadata: {dirs: %q, ", folder)), "", "its descriptors"},
		"auditors":    {differing("metadata: {", fmt.Sprintf("metadata: {auditors: %q, ", friend)), "", "settings under metadata"},
		"chains":      {differing(devnet.At("Wrapped").Hex(), friend.Hex()), "", "settings under chains"},
		"version":     {owner.workerConfig, "-other", "another build"},
	} {
		version := daemon.Version
		daemon.Version += tc.version
		worker := startWorker(t, tc.config)
		daemon.Version = version
		if status, answer := send(t, owner.Guard, "POST /v1/check", payment); status != 503 || !strings.Contains(answer, tc.want) {
			t.Errorf("other %s: got %d %s", name, status, answer)
		}
		gt.Must(t, worker.Stop())
	}
	if stored := list[verdict.Verdict](t, owner.Guard, "/v1/verdicts").Items; len(stored) > 0 {
		t.Errorf("stored: %+v", stored)
	}

	startWorker(t, differing(devnet.At("Wrapped").Hex(), friend.Hex()))
	startWorker(t, owner.workerConfig)
	// The worker that matches the owner takes all of these.
	for range 10 {
		if v := owner.Check(t, payment); !v.Authorises {
			t.Errorf("got %+v", v)
		}
	}
}

func TestAStreamThatVanishesIsRefilled(t *testing.T) {
	t.Parallel()
	owner := startSigningOwner(t, gt.StartNode(t, devnet.Options{}))
	startWorker(t, owner.workerConfig)
	conn, err := nats.Connect(owner.url, nats.UserInfo("owner-events", "secret"))
	gt.Must(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	gt.Must(t, err)
	live, err := conn.SubscribeSync("clearwatch.verdict.>")
	gt.Must(t, errors.Join(err, conn.Flush()))
	id := owner.Check(t, payment).ID
	for range 2 {
		if message, err := live.NextMsg(waitTimeout); err != nil || !strings.Contains(string(message.Data), id) {
			t.Fatalf("got %v, %v", message, err)
		}
		gt.Must(t, js.DeleteStream(t.Context(), "VERDICTS"))
	}
}

func TestAnOwnerStopsSoonWithNoServer(t *testing.T) {
	t.Parallel()
	s := natsServer(t, "")
	guard := gt.Start(t, withNATS(localConfig(t), "url: %q", s.ClientURL()))
	s.Shutdown()
	began := time.Now()
	gt.Must(t, guard.Stop())
	// The client alone would wait 10 s for a drain.
	if time.Since(began) > 11*time.Second {
		t.Errorf("it took %s", time.Since(began))
	}
}

func TestACommandStaysOffTheCluster(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	gt.Must(t, err)
	defer listener.Close()
	configText := withNATS(localConfig(t), "url: \"nats://%s\"", listener.Addr())
	expectAuthorised(t, newGuest(t, home.Home(t.TempDir()), configText))
	gt.Must(t, listener.(*net.TCPListener).SetDeadline(time.Now().Add(50*time.Millisecond)))
	if _, err := listener.Accept(); err == nil {
		t.Error("it dialled the cluster")
	}
}

func TestACredsFileLogsIn(t *testing.T) {
	t.Parallel()
	newKey := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		key, err := create()
		gt.Must(t, err)
		public, err := key.PublicKey()
		gt.Must(t, err)
		return key, public
	}
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		gt.Must(t, err)
		return token
	}
	operator, operatorID := newKey(nkeys.CreateOperator)
	account, accountID := newKey(nkeys.CreateAccount)
	_, systemID := newKey(nkeys.CreateAccount)
	user, userID := newKey(nkeys.CreateUser)
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.MemoryStorage = jwt.NoLimit
	claims.Limits.DiskStorage = jwt.NoLimit
	operatorJWT := sign(jwt.NewOperatorClaims(operatorID), operator)
	systemJWT := sign(jwt.NewAccountClaims(systemID), operator)
	accountJWT := sign(claims, operator)
	url := startNATS(t, fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%[2]s: %q, %s: %q}",
		operatorJWT, systemID, systemJWT, accountID, accountJWT))
	seed, err := user.Seed()
	gt.Must(t, err)
	creds, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(userID), account), seed)
	gt.Must(t, err)
	path := filepath.Join(t.TempDir(), "owner.creds")
	gt.Must(t, os.WriteFile(path, creds, 0o600))

	guard := gt.Start(t, withNATS(localConfig(t), "url: %q, creds: %q", url, path))
	if v := guard.Check(t, payment); !v.Authorises {
		t.Errorf("got %+v", v)
	}
	if _, status := send(t, guard, "GET /v1/status", ""); strings.Contains(status, url) {
		t.Errorf("the status is %s", status)
	}
}

func TestAFailureToJoinNamesTheCauseAndNoServer(t *testing.T) {
	t.Parallel()
	url := startNATS(t, shippedAccounts(t))
	local := localConfig(t)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	gt.Must(t, err)
	gt.Must(t, closed.Close())
	owner := fmt.Sprintf("url: %q, user: owner, password: secret, ", url)
	for settings, want := range map[string]string{
		fmt.Sprintf("url: \"nats://%s\"", closed.Addr()):                 "no server answers",
		fmt.Sprintf("url: %q, user: owner, password: secret-typo", url):  "under nats: the server refuses it",
		fmt.Sprintf("url: %q, creds: missing.creds", url):                "missing.creds",
		fmt.Sprintf("url: %q", strings.Replace(url, "nats:", "tls:", 1)): "does not offer TLS",
		owner + "events: {user: owner-events, password: secret-typo}":    "under nats.events: the server refuses it",
		fmt.Sprintf("url: %q", startNATS(t, "max_payload: 1MB")):         "max_payload: 7MB",
		owner + "tls: {ca: missing.pem}":                                 "nats.tls.ca",
		owner + "replicas: 3":                                            "nats.replicas",
	} {
		got := fmt.Sprint(startAndStop(t, home.Home(t.TempDir()), withNATS(local, "%s", settings)))
		if !strings.Contains(got, want) || strings.Contains(got, "127.0.0.1") || strings.Contains(got, "secret") {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}
