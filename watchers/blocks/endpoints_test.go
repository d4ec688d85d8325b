package blocks

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/watchers"
)

func TestLaggingNodeCannotAnswerLogsShort(t *testing.T) {
	r := newRig(t, wallet.Address)
	r.down()
	r.mine(2)
	pulled := r.pull()
	// A load balancer gives each request for logs to a node that lacks the new blocks.
	r.relay.OnRequest(func(w http.ResponseWriter, _ *http.Request, calls []relay.Call) bool {
		if !slices.ContainsFunc(calls, func(call relay.Call) bool { return call.Method == "eth_getLogs" }) {
			return false
		}
		var replies []string
		for _, call := range calls {
			result := map[string]string{"eth_getLogs": "[]", "eth_getBlockByNumber": "null"}[call.Method]
			replies = append(replies, fmt.Sprintf(`{"id":%s,"result":%s}`, call.ID, result))
		}
		fmt.Fprintf(w, "[%s]", strings.Join(replies, ","))
		return true
	})
	r.start()
	r.reaches(watchers.Failing, "cannot give block")
	r.relay.OnRequest(nil)
	r.expect(pulled)
}

func TestLaggingHeadIsNoReorg(t *testing.T) {
	r := newRig(t, wallet.Address)
	r.start()
	r.mine(2)
	r.expect(r.pay())
	r.stop()
	r.relay.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_getBlockByNumber" && string(call.Params[0]) == `"latest"` {
			call.Params[0] = []byte(`"0x2"`)
		}
		return ""
	})
	r.start()
	r.reaches(watchers.Failing, "lags")
	r.relay.OnCall(nil)
	r.expect(r.pay())
}

func TestLearnsWhatAnEndpointTakes(t *testing.T) {
	for name, limit := range map[string]struct{ status, batch int }{
		"an error for the call":    {http.StatusOK, 100},
		"HTTP 413 for the request": {http.StatusRequestEntityTooLarge, 100},
		"batches of three":         {http.StatusOK, 3},
		"no batches":               {http.StatusOK, 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, wallet.Address)
			r.down()
			var want []string
			for range 4 {
				r.mine(11)
				want = append(want, r.pull())
			}
			r.relay.OnRequest(func(w http.ResponseWriter, _ *http.Request, calls []relay.Call) bool {
				switch {
				case len(calls) > limit.batch:
					fmt.Fprint(w, `{"id":null,"error":{"code":-32014,"message":"too many calls in 1 batch"}}`)
				case limit.status != http.StatusOK && slices.ContainsFunc(calls, func(call relay.Call) bool { return call.Span() > 10 }):
					http.Error(w, `{"id":null,"error":{"code":-32614,"message":"limited to a 10 range"}}`, limit.status)
				default:
					return false
				}
				return true
			})
			r.relay.OnCall(func(call *relay.Call) string {
				if call.Span() > 10 {
					return relay.Error(-32600, "up to a 10 block range")
				}
				return ""
			})
			r.start()
			r.expect(want...)
			if _, _, methods := r.asked(); methods["eth_getLogs"] > 45 || methods["eth_getBlockReceipts"] > 0 {
				t.Errorf("asked %v", methods)
			}
		})
	}
}

func TestBlindWithoutLogsOrReceipts(t *testing.T) {
	r := newRig(t, wallet.Address)
	r.network.BlindAfter = 50 * time.Millisecond
	r.start()
	r.relay.Without("eth_getLogs", "eth_getBlockReceipts")
	pulled := r.pull()
	r.reaches(watchers.Blind, "eth_getBlockReceipts")
	r.relay.OnCall(nil)
	r.expect(pulled)
	r.reaches(watchers.Watching, "polling")
}

// prune leaves the node with the state of its head and of later blocks.
func (r *rig) prune() {
	old := map[string]bool{}
	for number := range r.height() {
		header, err := r.chain.HeaderByNumber(r.Context(), number)
		must(r, err)
		old[fmt.Sprintf(`{"blockHash":"%s"}`, header.Hash)] = true
	}
	r.relay.OnCall(func(call *relay.Call) string {
		if len(call.Params) == 2 && old[string(call.Params[1])] {
			return relay.Error(-32000, "historical state is not available")
		}
		return ""
	})
}

func TestPrunedState(t *testing.T) {
	for name, tc := range map[string]struct {
		act  func(*rig) []string
		gaps int
	}{
		"a key was used":            {func(r *rig) []string { return []string{r.pay(), r.pull()} }, 0},
		"only logs":                 {func(r *rig) []string { return []string{r.pull()} }, 0},
		"a contract's coin changed": {func(r *rig) []string { r.drain(till); return []string{r.pay()} }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, wallet.Address, till)
			r.send(faucet, till, 5, nil)
			r.down()
			want := tc.act(r)
			r.mine(prunedRange + 5)
			want = append(want, r.pull())
			r.prune()
			r.asked()
			r.start()
			r.expect(want...)
			if _, _, methods := r.asked(); name == "only logs" && methods["full"] != 2 {
				t.Errorf("asked %v", methods)
			}
			r.expect(r.drain(till))
			if gaps := r.gaps(); len(gaps) != tc.gaps {
				t.Errorf("gaps: %q", gaps)
			}
		})
	}
}

func TestAnAddedAddressDoesNotSlowAPrunedCatchUp(t *testing.T) {
	r := newRig(t, wallet.Address)
	r.send(faucet, till, 5, nil)
	r.down()
	pulled := r.pull()
	r.mine(prunedRange + 5)
	r.prune()
	added := policy.Parties{{Address: till}, {Address: common.Address{0xad}}}
	r.chain.Policy.Store(&policy.Policy{Wallets: r.chain.Policy.Load().Wallets, Watched: added})
	r.asked()
	r.start()
	r.expect(pulled)
	r.reaches(watchers.Watching, "polling")
	if _, _, methods := r.asked(); methods["full"] != 1 {
		t.Errorf("asked %v", methods)
	}
	if gaps := r.gaps(); len(gaps) != 1 || !strings.HasPrefix(gaps[0], till.Hex()+" was added") {
		t.Errorf("gaps: %q", gaps)
	}
	r.expect(r.drain(till))
}

func TestPrunedBlocksAreAGap(t *testing.T) {
	r := newRig(t, wallet.Address)
	r.network.BlindAfter = 10 * time.Millisecond
	r.down()
	r.pay()
	r.mine(lagDepth)
	oldest := r.height()
	kept := r.pay()
	r.relay.OnCall(func(call *relay.Call) string {
		var number hexutil.Uint64
		if call.Method == "eth_getBlockByNumber" && json.Unmarshal(call.Params[0], &number) == nil && uint64(number) < oldest {
			return relay.Error(4444, "pruned history unavailable")
		}
		return ""
	})
	r.start()
	r.expect(kept)
	if gaps := r.gaps(); len(gaps) != 1 || !strings.Contains(gaps[0], fmt.Sprint("Blocks 2 to ", oldest)) {
		t.Errorf("gaps: %q", gaps)
	}
}

// wire carries a WebSocket to the node, until it is cut or muted.
type wire struct {
	mu    sync.Mutex
	open  []net.Conn
	dials atomic.Int32
}

func (r *rig) overWire() *wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(r, err)
	r.Cleanup(func() { _ = listener.Close() })
	r.network.WS = "ws://" + listener.Addr().String() + "/?key=secret-key"
	w := new(wire)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			node, err := net.Dial("tcp", strings.TrimPrefix(r.node.WS, "ws://"))
			if err != nil {
				return
			}
			w.mu.Lock()
			w.open = append(w.open, client, node)
			w.mu.Unlock()
			w.dials.Add(1)
			go func() { _, _ = io.Copy(node, client); _ = node.Close() }()
			go func() { _, _ = io.Copy(client, node) }()
		}
	}()
	return w
}

// cut closes the connections to the node. If quietly, the client is not told.
func (w *wire) cut(quietly bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, connection := range w.open {
		if !quietly || i%2 == 1 {
			_ = connection.Close()
		}
	}
}

func TestSubscription(t *testing.T) {
	for name, quietly := range map[string]bool{"dropped": false, "silent": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, wallet.Address)
			r.network.Poll = time.Hour
			if quietly {
				r.network.BlindAfter = time.Second
			}
			wire := r.overWire()
			r.start()
			r.reaches(watchers.Watching, "WebSocket")
			r.expect(r.pay())
			dials := wire.dials.Load()
			wire.cut(quietly)
			r.expect(r.pay())
			r.until("a new connection", func() bool { return wire.dials.Load() > dials })
			r.expect(r.pay())
		})
	}
}

func TestPollsWithoutItsSocket(t *testing.T) {
	r := newRig(t, wallet.Address)
	// The relay speaks only HTTP, so no subscription can be opened.
	r.network.WS = "ws" + strings.TrimPrefix(r.relay.URL, "http") + "/secret-key"
	r.start()
	r.expect(r.pay())
	r.reaches(watchers.Watching, "ws of local")
	if detail := r.status().Detail; strings.Contains(detail, "secret") || strings.Contains(detail, "127.0.0.1") {
		t.Errorf("the status holds the URL: %s", detail)
	}
}

func TestSubscribeRefusals(t *testing.T) {
	r := newRig(t)
	r.network.WS = r.node.WS
	if _, err := r.network.Subscribe(t.Context(), "monadNewHeads"); !errors.Is(err, chain.ErrUnsupported) {
		t.Errorf("an unknown subscription: %v", err)
	}
	r.network.ID++
	if _, err := r.network.Subscribe(t.Context(), "newHeads"); !errors.Is(err, chain.ErrWrongChain) {
		t.Errorf("another chain: %v", err)
	}
}

func TestPublicBackfillIsPaced(t *testing.T) {
	r := newRig(t, wallet.Address)
	r.down()
	var want []string
	for range 10 {
		want = append(want, r.pay())
	}
	r.public = true
	r.network.Poll = time.Hour
	r.asked()
	began := time.Now()
	r.start()
	r.expect(want...)
	seconds := time.Since(began).Seconds()
	if requests, calls, _ := r.asked(); float64(calls) > 11+publicRate*seconds || float64(requests) > 3+4*seconds {
		t.Errorf("%d calls in %d requests, in %.1f s", calls, requests, seconds)
	}
}
