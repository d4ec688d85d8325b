// Package guardtest starts real nodes and real daemons for tests, on loopback only.
package guardtest

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Node is a devnet whose methods fail the test.
type Node struct{ *devnet.Node }

// StartNode runs a devnet until the test ends.
func StartNode(t testing.TB, options devnet.Options) Node {
	t.Helper()
	if options.ChainID == 0 {
		options.ChainID = 1337
	}
	node, err := devnet.Start(options)
	Must(t, err)
	t.Cleanup(func() { Must(t, node.Close()) })
	return Node{node}
}

// Do sends a call from the wallet, and mines it.
func (n Node) Do(t testing.TB, to common.Address, signature string, arguments ...any) *types.Receipt {
	t.Helper()
	return n.Mined(t, Tx{To: to, Data: devnet.Calldata(signature, arguments...)})
}

// Mined sends tx from the wallet, and mines it.
func (n Node) Mined(t testing.TB, tx Tx) *types.Receipt {
	t.Helper()
	receipt, err := n.Send(t.Context(), devnet.Wallet, tx.To, tx.Value, tx.Data)
	Must(t, err)
	return receipt
}

// Tx is a request for a transaction.
type Tx struct {
	From  common.Address `json:"from,omitzero"`
	To    common.Address `json:"to"`
	Value *big.Int       `json:"-"`
	Data  hexutil.Bytes  `json:"data"`

	Gas                  uint64  `json:"gas,omitempty"`
	Nonce                *uint64 `json:"nonce,omitempty"`
	GasPrice             uint64  `json:"gasPrice,omitempty"`
	MaxFeePerGas         uint64  `json:"maxFeePerGas,omitempty"`
	MaxPriorityFeePerGas uint64  `json:"maxPriorityFeePerGas,omitempty"`
	DryRun               bool    `json:"dryRun,omitempty"`

	Expect json.RawMessage `json:"expect,omitempty"`
}

// MarshalJSON writes the value as a string, as a careful agent would.
func (tx Tx) MarshalJSON() ([]byte, error) {
	type plain Tx
	return json.Marshal(struct {
		plain
		Value *hexutil.Big `json:"value,omitempty"`
	}{plain(tx), (*hexutil.Big)(tx.Value)})
}

// Call is a request to call a function.
func Call(to common.Address, signature string, arguments ...any) Tx {
	return Tx{To: to, Data: devnet.Calldata(signature, arguments...)}
}

// Paying returns tx with a value.
func (tx Tx) Paying(value *big.Int) Tx {
	tx.Value = value
	return tx
}

// Config returns a config whose ports are free ones, and which fetches no metadata.
func Config(format string, args ...any) string {
	return "listen: 127.0.0.1:0\nnats: {listen: \"127.0.0.1:0\"}\nmetadata: {registry: \"off\", reverify: \"off\"}\n" + fmt.Sprintf(format, args...) + "\n"
}

// LocalConfig guards the devnet's wallet on the chain 1337 at url. Each limit is an item of its limits.
// Its watchers look only once, so that a test can change the chain unseen.
func LocalConfig(url string, limits ...string) string {
	return Config("chains: {local: {id: 1337, rpc: [%q], wrapped: %q, poll: 24h, safe_api: \"off\"}}\nwallets: [{name: agent, address: %q, limits: [%s]}]",
		url, devnet.At("Wrapped"), devnet.Wallet.Address, strings.Join(limits, ", "))
}

// Guard is a running daemon.
type Guard struct {
	*daemon.Daemon
	Home  home.Home
	Clock *clock.Clock
}

// Start runs a daemon in a new home until the test ends.
func Start(t testing.TB, configText string) *Guard {
	t.Helper()
	return StartIn(t, home.Home(t.TempDir()), configText)
}

// StartIn is Start for a home that exists.
func StartIn(t testing.TB, h home.Home, configText string) *Guard {
	t.Helper()
	return StartAt(t, h, new(clock.Clock), configText)
}

// StartAt is StartIn with a clock, which a daemon that is started again can share with the one before.
func StartAt(t testing.TB, h home.Home, c *clock.Clock, configText string) *Guard {
	t.Helper()
	cfg, err := config.Parse([]byte(configText))
	Must(t, err)
	Must(t, OnlyLoopback(cfg))
	d, err := daemon.StartWith(t.Context(), h, cfg, daemon.Options{Roles: job.Stages, Clock: c, Log: Logger(t)})
	Must(t, err)
	t.Cleanup(func() { Must(t, d.Stop()) })
	g := &Guard{Daemon: d, Home: h, Clock: c}
	g.awaitFirstLook(t)
	return g
}

// awaitFirstLook keeps a test's first transactions from racing the watchers' start. A node that hangs is not waited for.
func (g *Guard) awaitFirstLook(t testing.TB) {
	t.Helper()
	const watchersOfAChain = 2
	for giveUp := time.Now().Add(3 * time.Second); time.Now().Before(giveUp); time.Sleep(5 * time.Millisecond) {
		var status api.Status
		answer, err := g.Client(t, home.Subscriber).Get(t.Context(), "/v1/status", nil)
		if err != nil || json.Unmarshal(answer, &status) != nil || len(status.Watchers) >= watchersOfAChain*len(status.Chains) {
			return
		}
	}
}

// Logger writes warnings to the test's output.
func Logger(t testing.TB) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// Token returns a role's token.
func (g *Guard) Token(t testing.TB, role home.Role) string {
	t.Helper()
	token, err := g.Home.Token(role)
	Must(t, err)
	return token
}

// Client returns an HTTP client in a role.
func (g *Guard) Client(t testing.TB, role home.Role) *api.Client {
	t.Helper()
	return &api.Client{URL: g.URL, Token: g.Token(t, role)}
}

// JSON encodes a request. A string is taken to be JSON already.
func JSON(t testing.TB, request any) []byte {
	t.Helper()
	if text, ok := request.(string); ok {
		return []byte(text)
	}
	encoded, err := json.Marshal(request)
	Must(t, err)
	return encoded
}

// Check asks for a verdict, and verifies its proof.
func (g *Guard) Check(t testing.TB, request any) *verdict.Verdict {
	t.Helper()
	sealed, err := g.Client(t, home.Agent).Check(t.Context(), JSON(t, request))
	Must(t, err)
	doc, err := proof.Open(sealed, proof.Expect{DID: g.DID})
	Must(t, err)
	return doc.Verdict
}

// Expect checks a verdict's decision, and that its findings have exactly the given codes.
func Expect(t testing.TB, v *verdict.Verdict, decision verdict.Decision, codes ...string) {
	t.Helper()
	var found []string
	for _, finding := range v.Findings {
		found = append(found, finding.Code)
	}
	slices.Sort(found)
	if v.Decision != decision || !slices.Equal(slices.Compact(found), slices.Sorted(slices.Values(codes))) {
		t.Errorf("%s: got %s %+v, want %s %v", v.Summary, v.Decision, v.Findings, decision, codes)
	}
	if v.Authorises && v.Decision != verdict.Safe {
		t.Errorf("a %s verdict authorises", v.Decision)
	}
}

// Changes puts a verdict's asset changes into words.
func Changes(v *verdict.Verdict) []string {
	var changes []string
	for _, change := range v.Effects.Assets {
		changes = append(changes, change.Quantity(change.Delta))
	}
	return changes
}
