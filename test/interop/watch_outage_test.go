//go:build interop

package interop

import (
	"errors"
	"io"
	"maps"
	"math/big"
	"net"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/ethclient"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

// tcpProxy carries TCP connections to a node, and can be cut.
type tcpProxy struct {
	address string

	mu    sync.Mutex
	isCut bool
	open  []net.Conn
}

func startTCPProxy(t *testing.T, node string) *tcpProxy {
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	proxy := &tcpProxy{address: listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close()
		proxy.cut(true)
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			proxy.connect(t, near, node)
		}
	}()
	return proxy
}

func (p *tcpProxy) connect(t *testing.T, near net.Conn, node string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.isCut {
		if far, err := new(net.Dialer).DialContext(t.Context(), "tcp", node); err == nil {
			p.open = append(p.open, near, far)
			go carry(near, far)
			go carry(far, near)
			return
		}
	}
	_ = near.Close()
}

func carry(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}

func (p *tcpProxy) cut(isCut bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isCut = isCut
	if isCut {
		for _, conn := range p.open {
			_ = conn.Close()
		}
		p.open = nil
	}
}

// outage is the built binary, watching an anvil of its own through two proxies.
type outage struct {
	watch
	eth      *ethclient.Client
	http, ws *tcpProxy
	in       installation
	daemon   *exec.Cmd
	stolen   []common.Hash
}

func newOutage(t *testing.T, blindAfter string) *outage {
	a := startAnvil(t)
	heartbeat := devnet.NewAccount("heartbeat")
	node := strings.TrimPrefix(a.url, "http://")
	o := &outage{eth: must(ethclient.Dial(a.url)), http: startTCPProxy(t, node), ws: startTCPProxy(t, node)}
	var beats int64
	o.watch = watch{t: t, beat: func() common.Hash {
		// Each amount differs, or a reorganisation would bring back a hash that has a verdict already.
		beats++
		return o.pay(heartbeat, heartbeat.Address, beats)
	}}
	o.rpc("anvil_setBalance", heartbeat.Address, quantity(ether(1)))
	o.rpc("evm_mine")
	const config = `chains:
  local: {id: 1337, rpc: "http://%s", ws: "ws://%s", wrapped: %s, safe_api: "off", max_head_age: "off", poll: 50ms, blind_after: %s}
wallets: [{name: agent, address: %s}, {address: %s, require_check: false}]`
	o.in = install(t, gt.Config(config, o.http.address, o.ws.address, wrapped, blindAfter, wallet, heartbeat.Address))
	o.start()
	o.awaitWatchers(watchers.Watching)
	return o
}

func (o *outage) rpc(method string, args ...any) {
	o.t.Helper()
	gt.Must(o.t, o.eth.Client().CallContext(o.t.Context(), nil, method, args...))
}

func (o *outage) start() {
	var url string
	o.daemon, url, _ = o.in.run(o.t)
	o.client = &client.Conn{URL: url, Token: must(o.in.home.Token(home.Operator))}
}

func (o *outage) kill() {
	gt.Must(o.t, o.daemon.Process.Kill())
	if _, killed := errors.AsType[*exec.ExitError](o.daemon.Wait()); !killed {
		o.t.Fatal("the daemon ended by itself")
	}
}

// pay mines a payment.
func (o *outage) pay(from devnet.Account, to common.Address, wei int64) common.Hash {
	o.t.Helper()
	tx := types.MustSignNewTx(from.Key, types.LatestSignerForChainID(big.NewInt(1337)), &types.LegacyTx{
		Nonce:    must(o.eth.NonceAt(o.t.Context(), from.Address, nil)),
		To:       &to,
		Value:    big.NewInt(wei),
		Gas:      21_000,
		GasPrice: big.NewInt(gasPrice),
	})
	gt.Must(o.t, o.eth.SendTransaction(o.t.Context(), tx))
	return awaitReceipt(o.t, o.eth, tx.Hash()).TxHash
}

// steal uses the wallet's key without asking.
func (o *outage) steal() common.Hash {
	hash := o.pay(devnet.Wallet, stranger, int64(len(o.stolen)+1))
	o.stolen = append(o.stolen, hash)
	return hash
}

// expectEachTheftOnce returns the state of each theft's alerted verdict.
func (o *outage) expectEachTheftOnce() map[common.Hash]verdict.Progress {
	o.t.Helper()
	states := map[common.Hash]verdict.Progress{}
	for _, alert := range o.expectAlerts(slices.Repeat([]string{"unchecked-transaction"}, len(o.stolen))...) {
		p := o.progress(alert.VerdictID)
		states[*p.TxHash] = p
	}
	for _, hash := range o.stolen {
		if _, alerted := states[hash]; !alerted {
			o.t.Fatalf("%s has no alert; these have: %v", hash, slices.Collect(maps.Keys(states)))
		}
	}
	return states
}

func TestNothingIsMissedOrDoubled(t *testing.T) {
	o := newOutage(t, "1m")
	o.steal()
	o.expectEachTheftOnce()

	// Killed with a theft just mined, and down for 100 blocks. One of them holds what it had allowed.
	allowed := o.in.check(t, gt.Tx{From: wallet, To: friend, Value: big.NewInt(7)})
	o.steal()
	o.kill()
	paid := o.pay(devnet.Wallet, friend, 7)
	for range 10 {
		o.rpc("anvil_mine", 9)
		o.steal()
	}
	// Killed again while it catches up.
	o.start()
	o.until("one of the missed thefts", func() bool { return len(o.alerts()) > 2 })
	o.kill()
	o.start()
	o.expectEachTheftOnce()
	if p := o.progress(allowed.ID); p.State != verdict.Mined || *p.TxHash != paid {
		t.Errorf("the allowed payment is %+v", p)
	}

	o.ws.cut(true)
	o.steal()
	o.expectEachTheftOnce()
	o.ws.cut(false)
	o.steal()
	o.until("the WebSocket to be used again", func() bool {
		return strings.Contains(o.watchers()[0].Detail, "WebSocket") && !strings.Contains(o.watchers()[0].Detail, "polling")
	})
	o.expectEachTheftOnce()

	// A reorganisation moves one theft to another block, and puts a new one in the place of a second.
	for _, down := range []bool{false, true} {
		var snapshot hexutil.Big
		gt.Must(t, o.eth.Client().CallContext(t.Context(), &snapshot, "evm_snapshot"))
		moved := o.steal()
		dropped := o.steal()
		before := o.expectEachTheftOnce()
		again, _, err := o.eth.TransactionByHash(t.Context(), moved)
		gt.Must(t, err)
		if down {
			o.kill()
		}
		o.rpc("evm_revert", &snapshot)
		o.rpc("anvil_mine", 1)
		gt.Must(t, o.eth.SendTransaction(t.Context(), again))
		o.until("its new block", func() bool { return must(o.eth.NonceAt(t.Context(), wallet, nil)) > again.Nonce() })
		replacement := o.steal()
		o.rpc("anvil_mine", 2)
		if down {
			o.start()
		}
		after := o.expectEachTheftOnce()
		if p := after[moved]; p.State != verdict.Mined || p.Block.Number != before[moved].Block.Number+1 {
			t.Errorf("down = %t: the moved transaction is %s", down, gt.JSON(t, p))
		}
		if p := after[dropped]; p.State != verdict.Replaced || *p.ReplacedBy != replacement {
			t.Errorf("down = %t: the dropped transaction is %s", down, gt.JSON(t, p))
		}
	}
}

func TestBlindnessIsAlertedOnce(t *testing.T) {
	o := newOutage(t, "1s")
	cut := func(isCut bool) {
		o.http.cut(isCut)
		o.ws.cut(isCut)
	}
	expect := func(blind, recovered, thefts int) {
		t.Helper()
		got := map[string]int{}
		for _, alert := range o.alerts() {
			got[string(alert.Code)]++
			if strings.Contains(alert.Message, o.http.address) || strings.Contains(alert.Message, o.ws.address) {
				t.Errorf("an alert gives the node's address: %s", alert.Message)
			}
		}
		isAsCounted := got["watcher-blind"] == blind && got["watcher-recovered"] == recovered && got["unchecked-transaction"] == thefts
		if !isAsCounted || len(got) > 3 {
			t.Fatalf("want %d outages, %d recoveries and %d thefts, got %+v", blind, recovered, thefts, o.alerts())
		}
	}

	cut(true)
	o.awaitWatchers(watchers.Blind)
	o.steal()
	expect(1, 0, 0)
	cut(false)
	o.awaitWatchers(watchers.Watching)
	o.catchUp()
	expect(1, 1, 1)

	cut(true)
	o.awaitWatchers(watchers.Blind)
	o.kill()
	o.start()
	o.awaitWatchers(watchers.Blind)
	expect(2, 1, 1)
	o.kill()
	o.steal()
	cut(false)
	o.start()
	o.awaitWatchers(watchers.Watching)
	o.catchUp()
	expect(2, 2, 2)
}
