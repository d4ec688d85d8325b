//go:build interop

package interop

import (
	"bytes"
	"io"
	"log"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/ethclient"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

var (
	exactProxy = common.HexToAddress("0x402085c248EeA27D92E8b30b2C58ed07f9E20001")
	uptoProxy  = common.HexToAddress("0x4020A4f3b7b90ccA423B9fabCc0CE57C6C240002")

	buyer       = devnet.NewAccount("buyer")
	seller      = devnet.NewAccount("seller").Address
	facilitator = devnet.NewAccount("facilitator").Address
)

// uptoPayment is a payment of USDC by x402's scheme upto.
func uptoPayment(payee, settler common.Address, most *big.Int, nonce common.Hash, deadline uint64) object {
	message := permit2TransferMessage(uptoProxy, most, 0, deadline)
	message["nonce"] = nonce.Big().String()
	message["witness"] = object{"to": payee, "facilitator": settler, "validAfter": 0}
	return typedData(permit2Domain, message,
		"PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline,Witness witness)",
		tokenPermissionsStruct, "Witness(address to,address facilitator,uint256 validAfter)")
}

// proposeUpto deploys the proxy, and asks for a payment that nobody settles.
func (w eoa) proposeUpto(payee common.Address, most *big.Int) proposal {
	w.m.construct(uptoProxy, shared.ours["UptoProxy"])
	return w.proposeSigning(uptoPayment(payee, common.Address{0xfa}, most, common.Hash{1}, w.m.after(time.Minute)), nil)
}

// bazaar is a chain with x402's contracts, and a guard that watches it under the config that init writes.
// It is not the shared chain, because x402's client takes its deadlines from the machine's clock, which that one runs ahead of.
type bazaar struct {
	watch
	url   string
	node  *ethclient.Client
	guard *gt.Guard
}

func openBazaar(t *testing.T) *bazaar {
	t.Helper()
	m := onMainnet(t)
	anvil := exec.CommandContext(t.Context(), foundry("anvil"), "--host", "127.0.0.1", "--port", "0", "--chain-id", "1",
		"--no-mining", "--auto-impersonate", "--prune-history", "200")
	line := awaitLine(t, anvil, "Listening on")
	b := &bazaar{watch: watch{t: t}, url: pausedForMining(t, "http://"+line[strings.LastIndex(line, " ")+1:])}
	b.node = must(ethclient.Dial(b.url))
	for _, account := range []common.Address{facilitator, buyer.Address} {
		b.rpc(nil, "anvil_setBalance", account, quantity(ether(10)))
	}
	for _, contract := range []common.Address{permit2, multicall3} {
		b.rpc(nil, "anvil_setCode", contract, hexutil.Bytes(must(shared.eth.CodeAt(m.t.Context(), contract, nil))))
	}
	for contract, name := range map[common.Address]string{
		usdc: "USDC", exactProxy: "ExactProxy", uptoProxy: "UptoProxy", usdcFeed.address: "PriceFeed", ethFeed.address: "PriceFeed",
	} {
		b.construct(contract, shared.ours[name])
	}
	const setFeed = "set(string,uint8,int256,uint256)"
	b.mine(
		call(usdcFeed.address, setFeed, usdcFeed.description, 8, devnet.Units(1, 8), 0),
		call(ethFeed.address, setFeed, ethFeed.description, 8, devnet.Units(2570, 8), 0),
		call(usdc, "mint(address,uint256)", buyer.Address, dollars(10_000)),
	)

	config := initialConfig(t, "--wallet", buyer.Address.Hex(), "--chain", "ethereum", "--rpc", b.url)
	// The watchers look more often, so that the test need not wait for them.
	config = strings.Replace(config, "    rpc:", "    poll: 50ms\n    rpc:", 1)
	b.guard = gt.Start(t, config)
	b.client = b.guard.Client(t, home.Operator)
	b.awaitWatchers(watchers.Watching)
	return b
}

// initialConfig returns what clearwatch init writes, with every outside source off.
func initialConfig(t *testing.T, flags ...string) string {
	in := installation{home: home.Home(t.TempDir())}
	offline := []string{
		"--safe-api", "off", "--registry", "off", "--no-attestations", "--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0",
	}
	gt.Must(t, in.command(t, binary, slices.Concat([]string{"init"}, flags, offline)...).Run())
	return string(must(os.ReadFile(filepath.Join(string(in.home), "clearwatch.yaml"))))
}

// pausedForMining is betweenBlocks for a node that mines only when it is told to through the URL that this returns.
func pausedForMining(t *testing.T, node string) string {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(node)))
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	var turns sync.RWMutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		turn := turns.RLocker()
		if bytes.Contains(body, []byte("evm_mine")) {
			turn = &turns
		}
		turn.Lock()
		defer turn.Unlock()
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (b *bazaar) rpc(result any, method string, args ...any) {
	b.t.Helper()
	gt.Must(b.t, b.node.Client().CallContext(b.t.Context(), result, method, args...))
}

// construct runs a constructor at an address.
func (b *bazaar) construct(address common.Address, creation hexutil.Bytes) {
	b.rpc(nil, "anvil_setCode", address, creation)
	var runtime hexutil.Bytes
	b.rpc(&runtime, "eth_call", object{"to": address}, "latest")
	b.mine(gt.Tx{To: address})
	b.rpc(nil, "anvil_setCode", address, runtime)
}

// mine has the facilitator send calls in one block, and returns their hashes. Each must succeed.
func (b *bazaar) mine(calls ...gt.Tx) []common.Hash {
	b.t.Helper()
	hashes := make([]common.Hash, len(calls))
	for i, tx := range calls {
		b.rpc(&hashes[i], "eth_sendTransaction", object{"from": facilitator, "to": tx.To, "data": tx.Data, "gas": hexutil.Uint64(400_000)})
	}
	b.rpc(nil, "evm_mine")
	for _, hash := range hashes {
		if awaitReceipt(b.t, b.node, hash).Status != 1 {
			b.t.Fatalf("the transaction %s failed", hash)
		}
	}
	return hashes
}

func (b *bazaar) balance(holder common.Address) *big.Int {
	var word common.Hash
	b.rpc(&word, "eth_call", object{"to": usdc, "data": calldata("balanceOf(address)", holder)}, "latest")
	return word.Big()
}

// counts reports whether just so much is spent or reserved of the 500 dollars that init allows.
func (b *bazaar) counts(amount *big.Int) bool {
	b.t.Helper()
	fits := func(more *big.Int) bool {
		probe := transfer(usdc, seller, more)
		probe.DryRun = true
		return !b.guard.Check(b.t, probe).Has("spend-limit")
	}
	left := new(big.Int).Sub(dollars(500), amount)
	return fits(left) && !fits(new(big.Int).Add(left, common.Big1))
}

// expectSettled waits until the watchers have seen each payment settled. It wants the budget to come
// to count what the seller has got and no more, with no alert.
func (b *bazaar) expectSettled(payments ...*verdict.Verdict) {
	b.t.Helper()
	for _, v := range payments {
		b.until("the settlement of: "+v.Summary, func() bool { return b.progress(v.ID).State == verdict.Mined })
	}
	paid := b.balance(seller)
	b.until("the budget to count the "+paid.String()+" that were paid", func() bool { return b.counts(paid) })
	if alerts := b.alerts(); len(alerts) > 0 {
		b.t.Errorf("there are alerts: %+v", alerts)
	}
}
