package scenarios

import (
	"math/big"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// watched is a chain, and a guard that is watching it.
type watched struct {
	t     *testing.T
	node  gt.Node
	guard *gt.Guard
}

// heartbeat is a wallet whose every transaction gets a verdict, and no alert.
var heartbeat = devnet.NewAccount("heartbeat")

func watchingConfig(node gt.Node, walletKeys, more string) string {
	const config = "chains: {local: {id: 1337, rpc: %q, ws: %q, wrapped: %s, poll: 50ms, safe_api: off}}\n" +
		"wallets: [{name: agent, address: %s, %s}, {address: %s, require_check: false}]\n%s"
	return gt.Config(config, node.URL, node.WS, weth, wallet, walletKeys, heartbeat.Address, more)
}

func watch(t *testing.T, node gt.Node, walletKeys, more string) *watched {
	t.Helper()
	return watchWith(t, node, watchingConfig(node, walletKeys, more))
}

func watchWith(t *testing.T, node gt.Node, config string) *watched {
	t.Helper()
	_, err := node.Send(t.Context(), devnet.Faucet, heartbeat.Address, ether(1), nil)
	gt.Must(t, err)
	w := &watched{t, node, gt.Start(t, config)}
	w.until("the watchers to start", func() bool {
		all := read[api.Status](w, "/v1/status", nil).Watchers
		seeing := slices.DeleteFunc(all, func(s watchers.Status) bool { return s.State != watchers.Watching })
		return len(seeing) >= 2
	})
	return w
}

func read[T any](w *watched, path string, query url.Values) (value T) {
	w.t.Helper()
	answer, err := w.guard.Client(w.t, home.Operator).Get(w.t.Context(), path, query)
	gt.Must(w.t, err)
	gt.Must(w.t, json.Unmarshal(answer, &value))
	return value
}

func (w *watched) until(what string, done func() bool) {
	w.t.Helper()
	if !gt.Eventually(time.Minute, done) {
		w.t.Fatalf("gave up waiting for %s; the alerts are %+v", what, w.alerts())
	}
}

func (w *watched) alerts() []verdict.Alert {
	alerts := read[verdict.Page[verdict.Alert]](w, "/v1/alerts", url.Values{"limit": {"200"}}).Items
	slices.Reverse(alerts)
	return alerts
}

func (w *watched) verdictsOn(hash common.Hash, source verdict.Source) []verdict.Verdict {
	return read[verdict.Page[verdict.Verdict]](w, "/v1/verdicts", url.Values{"txHash": {hash.Hex()}, "source": {string(source)}}).Items
}

// catchUp returns once every block so far has been dealt with.
func (w *watched) catchUp() {
	w.t.Helper()
	w.node.Mine()
	receipt, err := w.node.Send(w.t.Context(), heartbeat, heartbeat.Address, nil, nil)
	gt.Must(w.t, err)
	w.until("the newest block", func() bool { return len(w.verdictsOn(receipt.TxHash, verdict.FromBlock)) > 0 })
}

// expectAlerts wants exactly these codes so far, in order, and returns the last alert.
func (w *watched) expectAlerts(codes ...string) (last verdict.Alert) {
	w.t.Helper()
	w.catchUp()
	var got []string
	for _, last = range w.alerts() {
		got = append(got, string(last.Code))
	}
	if !slices.Equal(got, codes) {
		w.t.Fatalf("want the alerts %v, got %+v", codes, w.alerts())
	}
	return last
}

func (w *watched) expectSaid(alert verdict.Alert, words string) {
	w.t.Helper()
	if !strings.Contains(alert.Message, words) {
		w.t.Errorf("%q is not in %q", words, alert.Message)
	}
}

func (w *watched) awaitState(v *verdict.Verdict, state verdict.State) (progress verdict.Progress) {
	w.t.Helper()
	w.until("the state "+string(state), func() bool {
		progress = read[verdict.Progress](w, "/v1/verdicts/"+v.ID, url.Values{"state": {"true"}})
		return progress.State == state
	})
	return progress
}

// allowed asks for a verdict, which must authorise.
func (w *watched) allowed(request any) *verdict.Verdict {
	w.t.Helper()
	if tx, ok := request.(gt.Tx); ok {
		tx.From = wallet
		request = tx
	}
	v := w.guard.Check(w.t, request)
	if !v.Authorises {
		w.t.Fatalf("%s: %+v", v.Summary, v.Findings)
	}
	return v
}

// post leaves a transaction of the wallet's pending, with a tip in gwei.
func (w *watched) post(tx gt.Tx, tip int64) common.Hash { return w.postAs(devnet.Wallet, tx, tip) }

func (w *watched) postAs(from devnet.Account, tx gt.Tx, tip int64) common.Hash {
	w.t.Helper()
	if tx.Nonce == nil {
		nonce, err := w.node.NonceAt(w.t.Context(), from.Address, nil)
		gt.Must(w.t, err)
		tx.Nonce = &nonce
	}
	signed := types.MustSignNewTx(from.Key, types.LatestSignerForChainID(big.NewInt(1337)), &types.DynamicFeeTx{
		Nonce: *tx.Nonce, To: &tx.To, Value: tx.Value, Data: tx.Data, Gas: 200_000,
		GasTipCap: big.NewInt(tip * params.GWei), GasFeeCap: big.NewInt(10 * tip * params.GWei),
	})
	gt.Must(w.t, w.node.SendTransaction(w.t.Context(), signed))
	return signed.Hash()
}

// byOther has someone who is not watched send a call.
func (w *watched) byOther(tx gt.Tx) *types.Receipt {
	w.t.Helper()
	receipt, err := w.node.Send(w.t.Context(), devnet.Faucet, tx.To, tx.Value, tx.Data)
	gt.Must(w.t, err)
	return receipt
}
