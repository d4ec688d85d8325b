//go:build interop

package interop

import (
	"fmt"
	"io"
	"log"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// watch is the operator's view of a daemon that is watching a chain.
type watch struct {
	t      testing.TB
	client *client.Conn
	// beat mines a transaction that gets a verdict and no alert.
	beat func() common.Hash
}

type transport string

const (
	overWebSocket transport = "WebSocket"
	overHTTP      transport = "HTTP"
)

// mining is held while a block is made. In that moment anvil answers a read of
// the last block, even by its hash, with the state of the new one.
var mining sync.RWMutex

// betweenBlocks returns a URL of the shared chain that holds requests back during mining.
func betweenBlocks(t testing.TB) string {
	node := httputil.NewSingleHostReverseProxy(must(url.Parse(shared.url)))
	// A guard that stops cancels its requests, which is not worth a line in the log.
	node.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mining.RLock()
		defer mining.RUnlock()
		node.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// startWatching starts the guard, and returns once it sees the chain.
func (m *mainnet) startWatching(over transport) watch {
	m.t.Helper()
	keys := "poll: 50ms"
	if over == overWebSocket {
		keys += fmt.Sprintf(", ws: %q", "ws"+strings.TrimPrefix(shared.url, "http"))
	}
	w := m.watchThrough(betweenBlocks(m.t), keys)
	w.awaitWatchers(watchers.Watching)
	return w
}

// watchThrough starts the guard on a URL of the shared chain, and returns once it sees blocks.
func (m *mainnet) watchThrough(node, chainKeys string) watch {
	m.t.Helper()
	heartbeat := m.newKey("heartbeat")
	m.send(relayer, gt.Tx{To: heartbeat.Address, Value: ether(1)})
	m.wallets = append(m.wallets, object{"name": "heartbeat", "address": heartbeat.Address, "require_check": false})
	m.startGuard(node, chainKeys)
	beat := func() common.Hash { return m.send(heartbeat, gt.Tx{To: heartbeat.Address}).TxHash }
	w := watch{t: m.t, client: m.guard.Client(m.t, home.Operator), beat: beat}
	seesBlocks := func(s watchers.Status) bool { return s.Name == "blocks" && s.State == watchers.Watching }
	w.until("the block watcher", func() bool { return slices.ContainsFunc(w.watchers(), seesBlocks) })
	return w
}

func fetch[T any](w watch, path string, query url.Values) (value T) {
	w.t.Helper()
	answer, err := w.client.Get(w.t.Context(), path, query)
	gt.Must(w.t, err)
	gt.Must(w.t, json.Unmarshal(answer, &value))
	return value
}

func (w watch) until(what string, done func() bool) {
	w.t.Helper()
	if !gt.Eventually(30*time.Second, done) {
		w.t.Fatalf("gave up waiting for %s; the watchers are %+v, and the alerts %+v", what, w.watchers(), w.alerts())
	}
}

// watchers returns those of blocks and of pending transactions.
func (w watch) watchers() []watchers.Status {
	all := fetch[api.Status](w, "/v1/status", nil).Watchers
	return slices.DeleteFunc(all, func(s watchers.Status) bool { return s.Name != "blocks" && !strings.HasPrefix(s.Name, "pending") })
}

func (w watch) awaitWatchers(state watchers.State) {
	w.t.Helper()
	w.until("both watchers to be "+string(state), func() bool {
		both := w.watchers()
		return len(both) == 2 && both[0].State == state && both[1].State == state
	})
}

// alerts returns the oldest first.
func (w watch) alerts() []verdict.Alert {
	alerts := fetch[verdict.Page[verdict.Alert]](w, "/v1/alerts", url.Values{"limit": {"200"}}).Items
	slices.Reverse(alerts)
	return alerts
}

func (w watch) verdictsOn(hash common.Hash, source verdict.Source) []verdict.Verdict {
	return fetch[verdict.Page[verdict.Verdict]](w, "/v1/verdicts", url.Values{"txHash": {hash.Hex()}, "source": {string(source)}}).Items
}

// catchUp returns once every block so far has been dealt with, and the lookout has been told so.
func (w watch) catchUp() {
	w.t.Helper()
	hash := w.beat()
	var verdicts []verdict.Verdict
	w.until("the newest block", func() bool {
		verdicts = w.verdictsOn(hash, verdict.FromBlock)
		return len(verdicts) > 0
	})
	// A verdict is dated by the guard's clock, which a test may have put forward. Health goes by the machine's.
	judgedBy := slices.MinFunc([]time.Time{verdicts[0].CreatedAt, time.Now()}, time.Time.Compare)
	// A step of the block watcher stores its verdicts, then tells the lookout, and reports its health last.
	hasEndedStep := func(s watchers.Status) bool {
		return s.Name == watchers.Blocks && s.ChainID == verdicts[0].ChainID && s.Behind == 0 && s.SeenAt.After(judgedBy)
	}
	w.until("the end of the block watcher's step", func() bool { return slices.ContainsFunc(w.watchers(), hasEndedStep) })
}

// expectAlerts catches up, and wants exactly these codes so far.
func (w watch) expectAlerts(codes ...string) []verdict.Alert {
	w.t.Helper()
	w.catchUp()
	alerts := w.alerts()
	if !slices.EqualFunc(alerts, codes, func(a verdict.Alert, code string) bool { return string(a.Code) == code }) {
		var got strings.Builder
		for _, alert := range alerts {
			fmt.Fprintf(&got, "\n%s: %s", alert.Code, alert.Message)
		}
		w.t.Fatalf("want the alerts %v, got:%s", codes, &got)
	}
	return alerts
}

func (w watch) progress(id string) verdict.Progress {
	return fetch[verdict.Progress](w, "/v1/verdicts/"+id, url.Values{"state": {"true"}})
}

// expectQuiet wants no alert, and each verdict's transaction to be known as mined.
func (w watch) expectQuiet(executed ...*verdict.Verdict) {
	w.t.Helper()
	w.expectAlerts()
	for _, v := range executed {
		if p := w.progress(v.ID); p.State != verdict.Mined || p.Failed || p.TxHash == nil || p.Block == nil {
			w.t.Errorf("%s: the state is %+v, want mined", v.Summary, p)
		}
	}
}

// allowed asks about a proposal, which must be safe.
func (m *mainnet) allowed(p proposal) *verdict.Verdict {
	m.t.Helper()
	v := m.check(p)
	m.expectSafe(v)
	return v
}

// inOneBlock holds back what send posts until it returns, and then wants all of that to succeed.
func (m *mainnet) inOneBlock(send func()) {
	m.t.Helper()
	m.rpc(nil, "evm_setAutomine", false)
	defer m.rpc(nil, "evm_setAutomine", true)
	send()
	mining.Lock()
	defer mining.Unlock()
	m.rpc(nil, "evm_mine")
	var receipts []*types.Receipt
	m.rpc(&receipts, "eth_getBlockReceipts", "latest")
	if len(receipts) == 0 || slices.ContainsFunc(receipts, func(r *types.Receipt) bool { return r.Status == types.ReceiptStatusFailed }) {
		m.t.Fatalf("the block is empty, or holds a failure: %s", gt.JSON(m.t, receipts))
	}
}

// post sends calls without waiting for a block, and returns the last hash.
func (m *mainnet) post(from devnet.Account, calls ...gt.Tx) (hash common.Hash) {
	m.t.Helper()
	nonce := must(shared.eth.PendingNonceAt(m.t.Context(), from.Address))
	for i, tx := range calls {
		hash = m.postSigned(from, &types.LegacyTx{
			Nonce: nonce + uint64(i), To: &tx.To, Value: tx.Value, Data: tx.Data, Gas: 4e6, GasPrice: big.NewInt(gasPrice),
		})
	}
	return hash
}

func (m *mainnet) postSigned(from devnet.Account, tx types.TxData) (hash common.Hash) {
	m.t.Helper()
	signed := types.MustSignNewTx(from.Key, types.LatestSignerForChainID(common.Big1), tx)
	m.rpc(&hash, "eth_sendRawTransaction", hexutil.Bytes(must(signed.MarshalBinary())))
	return hash
}
