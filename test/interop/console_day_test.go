//go:build interop

package interop

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/safeservice"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/reference"
	"github.com/clearwatch/clearwatch/test/relay"
)

const busyDayConfig = `chains:
  ethereum: {rpc: [%q], safe_api: "off", max_head_age: "off", poll: 100ms, blind_after: 500ms}
  local: {id: 1337, rpc: [%q], safe_api: %q, poll: 200ms}
wallets:
  - name: trader
    address: %q
    chains: [ethereum]
    limits: [{asset: USDC, per_request: 500, per_day: 2000, hard_cap: 4000}, {asset: WETH, hard_cap: 1}]
  - {name: savings, address: %q, chains: [ethereum]}
safes: [{name: treasury, address: %q, chains: [local], poll: 200ms}]
trusted: [{name: supplier, address: %q}]
blocked: [%q]`

// TestConsoleOnABusyDay has console-day.mjs use the console against the code of WETH, USDC and USDT, with slow answers and double clicks.
func TestConsoleOnABusyDay(t *testing.T) {
	onMainnet(t)
	node := startNodeWithRealTokens(t)
	slowNode := relay.Start(t, node.url)
	stage := newBackstage(t, slowNode)
	savings := devnet.NewAccount("savings")
	stage.guard = gt.Start(t, gt.Config(busyDayConfig,
		slowNode.URL, stage.safeNode.URL, stage.serviceURL, wallet, savings.Address, stage.safe.Address, friend, stranger))
	bare := gt.Start(t, gt.Config(`chains: {ethereum: {rpc: [%q], safe_api: "off", max_head_age: "off"}}`, node.url))
	control := httptest.NewServer(stage.routes(t))
	defer control.Close()

	keyOf := func(account devnet.Account) hexutil.Bytes { return crypto.FromECDSA(account.Key) }
	browser := exec.CommandContext(t.Context(), "node", "--test-reporter=spec", "console-day.mjs", string(gt.JSON(t, object{
		"url": stage.guard.URL, "bareLink": bare.SignIn(), "node": node.url, "control": control.URL,
		"agentToken": stage.guard.Token(t, home.Agent), "operatorToken": stage.guard.Token(t, home.Operator),
		"binary": binary, "folder": t.TempDir(), "supplier": friend.Hex(), "blocked": stranger.Hex(),
		"traderKey": keyOf(devnet.Wallet), "savingsKey": keyOf(savings), "otherKey": keyOf(devnet.NewAccount("other")),
		"feedCode": shared.ours["PriceFeed"], "vaultCode": shared.ours["Vault"],
	})))
	if output, err := browser.CombinedOutput(); err != nil || testing.Verbose() {
		t.Log(string(output))
		gt.Must(t, err)
	}
}

// startNodeWithRealTokens starts an anvil that has the three tokens as a recorded block has them, and mines at once.
func startNodeWithRealTokens(t *testing.T) replayNode {
	t.Helper()
	block := readRecordedBlock(t, reference.Path(t, "mainnet/22546209.json.gz"))
	var all map[common.Address]json.RawMessage
	gt.Must(t, json.Unmarshal(block.Alloc, &all))
	usdt := common.HexToAddress("0xdAC17F958D2ee523a2206206994597C13D831ec7")
	usdcCode := common.HexToAddress("0x43506849D7C04F9138D1A2050bbF3A0c054402dd")
	block.Alloc = gt.JSON(t, map[common.Address]json.RawMessage{weth: all[weth], usdc: all[usdc], usdcCode: all[usdcCode], usdt: all[usdt]})
	block.Timestamp = uint64(time.Now().Unix())
	node := startReplayNode(t, block)
	node.rpc(nil, "evm_setAutomine", true)
	return node
}

// backstage does for the browser's script what only the test's own process can do.
type backstage struct {
	guard      *gt.Guard
	safeNode   gt.Node
	safe       *devnet.Safe
	service    *safeservice.Service
	serviceURL string
	// nodeMood is "down", "hanging", or anything else for a node that is merely slow.
	nodeMood atomic.Value
}

func newBackstage(t *testing.T, node *relay.Relay) *backstage {
	t.Helper()
	b := &backstage{safeNode: gt.StartNode(t, devnet.Options{}), service: safeservice.New(safeservice.Options{})}
	b.safe = must(b.safeNode.NewSafe(t.Context(), devnet.NewAccount("owner")))
	b.service.Index(b.safe.Address, safeservice.Info{})
	server := httptest.NewServer(b.service)
	t.Cleanup(server.Close)
	b.serviceURL = server.URL + "/api"
	node.OnRequest(func(w http.ResponseWriter, r *http.Request, _ []relay.Call) bool {
		const latency = 10 * time.Millisecond
		node.Take()
		time.Sleep(latency)
		for b.nodeMood.Load() == "hanging" && r.Context().Err() == nil {
			time.Sleep(latency)
		}
		if b.nodeMood.Load() == "down" {
			w.WriteHeader(http.StatusBadGateway)
			return true
		}
		return false
	})
	return b
}

func (b *backstage) routes(t *testing.T) http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, act func(ctx context.Context, argument string) (string, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			answer, err := act(r.Context(), r.PathValue("argument"))
			if err != nil {
				t.Errorf("%s: %v", r.URL, err)
			}
			_, _ = io.WriteString(w, answer)
		})
	}
	handle("/link", func(context.Context, string) (string, error) { return b.guard.SignIn(), nil })
	handle("/node/{argument}", func(_ context.Context, mood string) (string, error) {
		b.nodeMood.Store(mood)
		return "", nil
	})
	handle("/advance/{argument}", func(_ context.Context, duration string) (string, error) {
		by, err := time.ParseDuration(duration)
		b.guard.Clock.Advance(by)
		return "", err
	})
	handle("/propose/{argument}", b.propose)
	handle("/withdraw/{argument}", func(_ context.Context, hash string) (string, error) {
		b.service.Delete(common.HexToHash(hash))
		return "", nil
	})
	handle("/cancel", func(ctx context.Context, _ string) (string, error) {
		_, err := b.safe.Execute(ctx, b.safe.Tx(0, b.safe.Address, common.Big0, nil))
		return "", err
	})
	return mux
}

// propose queues a payment of more ether than the Safe has, which makes it a review. It returns the proposal's hash.
func (b *backstage) propose(ctx context.Context, amount string) (string, error) {
	var whole int64
	if _, err := fmt.Sscan(amount, &whole); err != nil {
		return "", err
	}
	tx := b.safe.Tx(0, friend, ether(whole), nil)
	hash, err := b.safe.Hash(ctx, tx)
	b.service.Propose(tx, hash, b.safe.Owners[0].Key)
	return hash.Hex(), err
}
