package scenarios

import (
	"bytes"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/newfile"
	"github.com/clearwatch/clearwatch/metadata/attest/auditor"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/test/auditortest"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/kyaostest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

var writeFixture = flag.Bool("write-fixture", false, "keep the store of TestFixture in store/testdata, unless this format has one")

// TestFixture has a daemon use every part of its store. What it once wrote, every later release must open.
func TestFixture(t *testing.T) {
	path, err := filepath.Abs(fmt.Sprintf("../../store/testdata/format%d.db.gz", store.Format))
	gt.Must(t, err)
	var posts atomic.Int32
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if posts.Add(1) > 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer hook.Close()

	node := gt.StartNode(t, devnet.Options{})
	fund(t, node, usdc, "USDC", 6)
	notify := fmt.Sprintf("notify: [{kind: webhook, url: %q, secret: %s}]", hook.URL, strings.Repeat("a", 32))
	w := watch(t, node, fmt.Sprintf("limits: [{asset: %s, per_day: 100}]", usdc), notify)
	// After these, the log is long enough for its records to be compressed.
	for range 20 {
		w.guard.Check(t, dryRun(fromWallet(pay(1))))
	}
	dryRunsEnd := w.guard.Clock.Now().Add(time.Millisecond)
	w.spendAndSend()
	w.leaveForTheOperator()
	w.delegate()
	w.previewOverA2A()
	w.until("the first alert to be delivered", func() bool { return posts.Load() > 1 })
	handedOver := w.allowed(gt.Tx{To: friend, Value: common.Big1})
	gt.Must(t, w.guard.Stop())
	w.pruneAndHandOver(dryRunsEnd, handedOver)
	w.relyOnAnInclude()

	var backup, file bytes.Buffer
	w.guard.BackUp(t, &backup)
	gt.Must(t, store.Unpack(&file, bytes.NewReader(backup.Bytes())))
	if bytes.Contains(file.Bytes(), []byte(t.Name())) || bytes.Contains(file.Bytes(), []byte(hook.URL)) {
		t.Fatal("the store holds a path of this machine, or the webhook's URL")
	}
	if *writeFixture {
		gt.Must(t, newfile.Write(path, func(to *os.File) error {
			_, err := backup.WriteTo(to)
			return err
		}))
		t.Logf("signer %s, webhook %s", w.guard.DID, hook.URL)
	}
}

// pruneAndHandOver writes to the store of a stopped daemon, whose clock cannot be moved by a week without leaving the chain behind.
func (w *watched) pruneAndHandOver(dropBefore time.Time, v *verdict.Verdict) {
	const week = 7 * 24 * time.Hour
	key, err := w.guard.Home.Key()
	gt.Must(w.t, err)
	db, err := store.Open(w.guard.Home.StorePath(), w.guard.DID)
	gt.Must(w.t, err)
	defer db.Close()
	_, err = db.Prune(w.t.Context(), proof.NewIdentity(key), store.Retention{DryRuns: week}, dropBefore.Add(week))
	gt.Must(w.t, err)
	handOver := store.HandOver{Progress: verdict.Progress{VerdictID: v.ID, State: verdict.Unseen}, ChainID: v.ChainID, At: v.CreatedAt}
	gt.Must(w.t, db.Update(func(tx store.Tx) error { return tx.PutHandOver(handOver, false) }))
	w.t.Logf("handed over %s at %s", v.ID, v.CreatedAt)
}

// spendAndSend takes 10, 20, 5 and 7 USDC from the budget, each in another way.
func (w *watched) spendAndSend() {
	payment := gt.Call(usdc, transfer, friend, dollars(10))
	w.allowed(payment)
	w.node.Mined(w.t, payment)

	allowance := gt.Call(usdc, approve, gadget, dollars(20))
	allowance.From = wallet
	_, err := w.guard.Client(w.t, home.Operator).Settle(w.t.Context(), w.guard.Check(w.t, allowance).ID, true)
	gt.Must(w.t, err)

	w.node.Do(w.t, usdc, transfer, stranger, dollars(5))
	w.catchUp()

	waiting := gt.Call(usdc, transfer, friend, dollars(7))
	waiting.Nonce = new(uint64(4))
	v := w.allowed(waiting)
	w.post(waiting, 1)
	w.awaitState(v, verdict.Pending)
}

// leaveForTheOperator leaves a review that was asked for twice, a paused wallet, an acknowledged alert and a search for allowances.
func (w *watched) leaveForTheOperator() {
	for range 2 {
		w.guard.Check(w.t, fromWallet(gt.Call(usdc, transfer, friend, dollars(500))))
	}
	w.operate("/v1/pause", only(heartbeat.Address))
	w.operate("/v1/alerts/ack", fmt.Sprintf(`{"ids": [%q]}`, w.alerts()[0].ID))
	read[verdict.Allowances](w, "/v1/allowances", nil)
}

// delegate leaves a session, a grant of each kind, a revocation, a request and an added address.
func (w *watched) delegate() {
	agent := kyaostest.New("agent")
	hello := kyaostest.Object{"action": "handshake", "nonce": "n", "audience": w.guard.DID, "timestamp": time.Now().Unix()}
	w.tool("_kyaos", hello, `"success":true`)
	w.consented("watch_address", kyaostest.Object{"address": friend, "name": "friend"}, `"watched":true`)
	proved := agent.Prove("clear_cache", kyaostest.Object{}, nil, w.guard.DID, time.Now())
	token := w.tool("clear_cache", proved, "needs_authorization").ResumeToken
	w.operate("/v1/delegations", fmt.Sprintf(`{"request":%q}`, token))
	w.operate("/v1/delegations/"+token+"/revoke", "")
	w.tool("unwatch_address", kyaostest.Object{"address": friend}, "needs_authorization")
}

func (w *watched) previewOverA2A() {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"1","role":"ROLE_USER",
		"parts":[{"data":{"sender":%q,"recipient":%q,"amount":"0.5"}}]}}}`, wallet, friend)
	request, err := http.NewRequest(http.MethodPost, w.guard.URL+"/a2a", strings.NewReader(body))
	gt.Must(w.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + w.guard.Token(w.t, home.Agent)}, "A2a-Version": {"1.0"}}
	response, err := http.DefaultClient.Do(request)
	gt.Must(w.t, err)
	gt.Must(w.t, response.Body.Close())
}

// relyOnAnInclude runs the home on a stand-in for Ethereum, where auditors' attestations are read, and then takes its node away.
func (w *watched) relyOnAnInclude() {
	t := w.t
	t.Chdir(t.TempDir())
	text := fmt.Sprintf(`{"context":{"contract":{"deployments":[{"address":%q,"chainId":1}]}},"includes":"common.json"}`, gadget)
	save(t, "descriptors/common.json", `{"display":{"formats":{"readSlots(uint256 count)":{"intent":"Read slots"}}}}`)
	signature, _ := auditortest.Sign(t, devnet.Faucet.Key, save(t, "descriptors/gadget.json", text), time.Time{})
	save(t, "descriptors/sigs/gadget.json", string(signature))

	node := gt.StartNode(t, devnet.Options{ChainID: 1, Code: map[common.Address][]byte{auditor.EAS: devnet.Code("EAS")}})
	link := relay.Start(t, node.URL)
	const config = "chains: {ethereum: {rpc: [%q], max_head_age: off, poll: 50ms, blind_after: 50ms, safe_api: off}}\n" +
		"wallets: [{address: %s}]"
	metadata := fmt.Sprintf(`registry: "off", dirs: [descriptors], auditors: [%q]`, devnet.Faucet.Address)
	w.guard = gt.StartIn(t, w.guard.Home, strings.Replace(gt.Config(config, link.URL, wallet), `registry: "off"`, metadata, 1))
	expectTrust(t, w.guard.Check(t, reading(gadget)), verdict.TrustAttested)
	w.operate("/v1/metadata/reverify", "")

	link.OnCall(func(*relay.Call) string { return relay.Error(-32000, "it is down") })
	w.until("blindness", func() bool {
		return slices.ContainsFunc(w.alerts(), func(alert verdict.Alert) bool { return alert.Code == "watcher-blind" })
	})
}
