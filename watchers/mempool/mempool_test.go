package mempool_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/gorilla/websocket"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/watchers"
)

const newFilter = "eth_newPendingTransactionFilter"

var (
	wallet = devnet.Wallet
	faucet = devnet.Faucet
)

// socket stands between the watcher and a node's WebSocket.
type socket struct {
	url   string
	dials atomic.Int32
	// down makes it refuse connections, and drop one at its next message.
	down atomic.Bool
	// Connections up to the number in deaf pass on no events.
	deaf atomic.Int32
}

func startSocket(t *testing.T, node string, edit *strings.Replacer) *socket {
	s := new(socket)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		far, response, err := websocket.DefaultDialer.Dial(node, nil)
		if err != nil {
			return
		}
		defer response.Body.Close()
		near, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		number := s.dials.Add(1)
		pipe := func(from, to *websocket.Conn) {
			defer to.Close()
			for kind, text, err := from.ReadMessage(); err == nil && !s.down.Load(); kind, text, err = from.ReadMessage() {
				if number > s.deaf.Load() || !bytes.Contains(text, []byte("eth_subscription")) {
					_ = to.WriteMessage(kind, []byte(edit.Replace(string(text))))
				}
			}
		}
		go pipe(near, far)
		pipe(far, near)
	}))
	t.Cleanup(server.Close)
	s.url = "ws" + strings.TrimPrefix(server.URL, "http") + "/secret-key"
	return s
}

func TestEveryMeansReportsEachTransactionOnce(t *testing.T) {
	without := func(methods ...string) func(*chain.Network, *relay.Relay) {
		return func(_ *chain.Network, r *relay.Relay) { r.Without(methods...) }
	}
	for name, tc := range map[string]struct {
		ws     *strings.Replacer // what becomes of the subscription's parameters
		shape  func(*chain.Network, *relay.Relay)
		detail string
	}{
		"whole transactions": {strings.NewReplacer(), without(), "before they are ordered, by a subscription to whole"},
		"true is ignored":    {strings.NewReplacer(`Transactions",true`, `Transactions"`), without(), "subscription to hashes"},
		"true is refused":    {strings.NewReplacer(`Transactions",true`, `Transactions",1`), without(), "subscription to hashes"},
		"no such subscription": {
			ws:     strings.NewReplacer("eth_subscribe", "eth_lacking"),
			shape:  without(),
			detail: "filter; ws offers no usable subscription",
		},
		"filter":                {nil, without(), "before they are ordered, by polling a pending filter"},
		"whole pool":            {nil, without(newFilter), "by polling txpool_content"},
		"the wallet's own pool": {nil, without(newFilter, "txpool_content"), "txpool_contentFrom, which shows only"},
		"pending block": {
			shape:  without(newFilter, "txpool_content", "txpool_contentFrom"),
			detail: "by polling the pending block, which shows only",
		},
		"filter of hashes": {nil, func(_ *chain.Network, r *relay.Relay) {
			r.OnCall(func(call *relay.Call) string {
				if call.Method == newFilter && len(call.Params) > 0 {
					return relay.Error(-32602, "too many arguments, want at most 0")
				}
				return ""
			})
		}, "pending filter"},
		"filter behind a load balancer, and a large pool": {nil, func(_ *chain.Network, r *relay.Relay) {
			r.OnCall(func(call *relay.Call) string {
				return map[string]string{
					"eth_getFilterChanges": relay.Error(-32000, "filter not found"),
					"txpool_status":        relay.Result(`{"pending":"0xffff","queued":"0x0"}`),
				}[call.Method]
			})
		}, "txpool_contentFrom"},
		"Optimism": {
			shape:  func(n *chain.Network, _ *relay.Relay) { n.Stack = chain.Optimism },
			detail: "only after they are ordered, by polling the pending block",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := startNode(t)
			between := relay.Start(t, node.URL)
			n := network(between.URL)
			tc.shape(n, between)
			if tc.ws != nil {
				n.WS = startSocket(t, node.WS, tc.ws).url
			}
			earlier := []common.Hash{send(t, node, wallet, 0), send(t, node, wallet, 1), send(t, node, wallet, 2)}
			r := newRig(t, n, wallet.Address).start()
			r.expect(earlier...)
			send(t, node, faucet, 0)
			if tx := r.expect(send(t, node, wallet, 3)); tx.From != wallet.Address || *tx.Nonce != 3 || tx.Value.ToInt().Int64() != 1 {
				t.Errorf("got %+v", tx)
			}
			r.expectHealth(watchers.Watching, tc.detail)
			r.expectNothing()
		})
	}
}

func TestDroppedSubscriptionIsBridgedByPolling(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	n := network(node.URL)
	ws := startSocket(t, node.WS, strings.NewReplacer())
	n.WS = ws.url
	r := newRig(t, n, wallet.Address).start()
	r.expectHealth(watchers.Watching, "by a subscription")
	ws.down.Store(true)
	r.expect(send(t, node, wallet, 0))
	status := r.expectHealth(watchers.Watching, "the subscription is down")
	if strings.Contains(status.Detail, "secret-key") || strings.Contains(status.Detail, "127.0.0.1") {
		t.Errorf("the URL shows in %q", status.Detail)
	}
	ws.down.Store(false)
	r.expectHealth(watchers.Watching, "by a subscription")
	r.expect(send(t, node, wallet, 1))
	r.expectNothing()
}

func TestSilentSubscription(t *testing.T) {
	for name, headAge := range map[string]time.Duration{"is replaced on a quiet chain": 0, "is a fault on a busy one": time.Minute} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := startNode(t)
			n := network(node.URL)
			ws := startSocket(t, node.WS, strings.NewReplacer())
			n.WS = ws.url
			n.BlindAfter = 400 * time.Millisecond
			n.MaxHeadAge = headAge
			ws.deaf.Store(1 << 30)
			r := newRig(t, n, wallet.Address).start()
			r.expect(send(t, node, wallet, 0))
			r.expect(send(t, node, wallet, 1))
			eventually(t, "it connects again", func() bool { return ws.dials.Load() > 1 })
			if headAge > 0 {
				r.expectHealth(watchers.Watching, "gone silent")
			}
		})
	}
}

func TestOutageIsBlindnessAndIsCaughtUp(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	between := relay.Start(t, node.URL)
	n := network(between.URL)
	n.BlindAfter = 100 * time.Millisecond
	r := newRig(t, n, wallet.Address).start()
	r.expectHealth(watchers.Watching, "filter")
	between.OnRequest(func(w http.ResponseWriter, _ *http.Request, _ []relay.Call) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	r.expectHealth(watchers.Blind, "HTTP 503")
	missed := send(t, node, wallet, 0)
	between.OnRequest(nil)
	r.expect(missed)
	r.expectHealth(watchers.Watching, "filter")
}

func TestRestsWithoutDialling(t *testing.T) {
	for words, shape := range map[string]func(*rig){
		"no wallet or Safe":           func(r *rig) { r.watch() },
		"Base has no public mempool":  func(r *rig) { r.Network.Stack = chain.Base },
		"only after they are ordered": func(r *rig) { r.Network.Stack = chain.Monad },
		"no feed is set":              func(r *rig) { r.Network.Stack = chain.Arbitrum },
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the node was dialled") }))
			t.Cleanup(server.Close)
			r := newRig(t, network(server.URL), wallet.Address)
			r.Network.WS = "ws" + strings.TrimPrefix(server.URL, "http")
			shape(r)
			r.start().expectHealth(watchers.Off, words)
			r.expectNothing()
		})
	}
}

func TestLatestBlockIsNotTakenForPending(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	send(t, node, wallet, 0)
	node.Mine()
	between := relay.Start(t, node.URL)
	between.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_getBlockByNumber" {
			call.Params[0] = []byte(`"latest"`)
		} else if call.Method == newFilter || strings.HasPrefix(call.Method, "txpool") {
			return relay.Error(-32601, "method not found")
		}
		return ""
	})
	r := newRig(t, network(between.URL), wallet.Address).start()
	r.expectHealth(watchers.Off, "the node offers no usable way")
	r.expectNothing()
}

func TestReloadChangesWhoIsWatched(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	ours := send(t, node, wallet, 0)
	theirs := send(t, node, faucet, 0)
	r := newRig(t, network(node.URL)).start()
	r.expectHealth(watchers.Off, "no wallet")
	r.watch(wallet.Address)
	r.expect(ours)
	r.watch(wallet.Address, faucet.Address)
	r.expect(theirs)
	r.watch()
	r.expectHealth(watchers.Off, "no wallet")
}

func TestPublicEndpointIsSpared(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	between := relay.Start(t, node.URL)
	between.OnCall(func(call *relay.Call) string {
		if call.Method == newFilter {
			call.Params = nil
		}
		return ""
	})
	n := network(between.URL)
	n.WS = startSocket(t, node.WS, strings.NewReplacer(`Transactions",true`, `Transactions"`)).url
	r := newRig(t, n, wallet.Address)
	r.public = true

	// However many addresses an agent adds, the wallet's own pool is still read.
	crowded := *r.Policy.Load()
	for i := range byte(20) {
		crowded.Watched = append(crowded.Watched, policy.Party{Address: common.Address{1, i}})
	}
	r.Policy.Store(&crowded)
	r.start()
	for nonce, how := range []string{"by a subscription", "pending filter", "txpool_contentFrom"} {
		r.expectHealth(watchers.Watching, how)
		r.expect(send(t, node, wallet, uint64(nonce)))
	}
	for _, call := range slices.Concat(between.Take()...) {
		if call.Method == "eth_getTransactionByHash" || call.Method == "txpool_content" {
			t.Errorf("it asked for %s", call.Method)
		}
	}
}

func TestSlowOrFailingSinkHoldsUpOnlyOneSender(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	first := send(t, node, wallet, 0)
	r := newRig(t, network(node.URL), wallet.Address, faucet.Address)
	release := make(chan struct{})
	var calls atomic.Int32
	r.before = func(ctx context.Context, tx chain.Transaction) error {
		if tx.Hash != first || calls.Add(1) > 2 {
			return nil
		}
		select {
		case <-release:
		case <-ctx.Done():
		}
		return errors.New("the pipeline is busy")
	}
	r.start().expectHealth(watchers.Watching, "filter")
	second := send(t, node, wallet, 1)
	r.expect(send(t, node, faucet, 0))
	close(release)
	r.expect(first, second)
}
