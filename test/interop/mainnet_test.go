//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/ethclient"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// shared is what lasts for the whole run: one anvil with chain id 1, and viem.
var shared struct {
	url       string
	eth       *ethclient.Client
	processes []*exec.Cmd
	toViem    io.Writer
	fromViem  *json.Decoder
	ready     bool
	accounts  int
	ours      map[string]hexutil.Bytes // the creation code of the contracts folder
}

// sharedCommand prepares a process that must end with its input. That stays open
// until the run ends, so not even a panic leaves the process behind.
func (m *mainnet) sharedCommand(name string, args ...string) (*exec.Cmd, io.Writer) {
	cmd := exec.CommandContext(context.WithoutCancel(m.t.Context()), name, args...)
	input, err := cmd.StdinPipe()
	gt.Must(m.t, err)
	shared.processes = append(shared.processes, cmd)
	return cmd, input
}

// relayer deploys, funds, and submits what others signed. No guard knows it.
var relayer = devnet.NewAccount("relayer")

// mainnet is one test's view of a chain that has the real contracts at their
// addresses on Ethereum. The chain is never put back, since a guard takes that
// for a lagging node. So each test makes its own senders, moves too little to
// change a price, and does not run in parallel.
type mainnet struct {
	t        testing.TB
	names    map[common.Address]string
	readings int
	slack    int64 // how far a balance may be from the verdict, in base units

	// The entries of the guard's config.
	wallets, safes, trusted []object
	blocked                 []common.Address
	policy                  object
	hasGate                 bool
	guard                   *gt.Guard
}

func onMainnet(t testing.TB) *mainnet {
	t.Helper()
	m := &mainnet{t: t, names: map[common.Address]string{friend: "friend", stranger: "stranger", relayer.Address: "relayer"}}
	if shared.processes == nil {
		m.start()
	}
	if !shared.ready {
		t.Fatal("the chain could not be set up: see the first failure")
	}
	m.trust("Vault", vault)
	return m
}

func (m *mainnet) start() {
	viem, calls := m.sharedCommand("node", "viem.mjs")
	answers, err := viem.StdoutPipe()
	gt.Must(m.t, errors.Join(err, viem.Start()))
	shared.toViem = calls
	shared.fromViem = json.NewDecoder(answers)

	// Without --prune-history, anvil writes gigabytes of old states under the user's home, and leaves them there.
	node, _ := m.sharedCommand("sh", "-c", `"$@" >&2 & exec >&- 2>&-; read -r _; kill $!`, "sh",
		foundry("anvil"), "--host", "127.0.0.1", "--port", "0", "--chain-id", "1", "--prune-history", "200")
	line := startServer(m.t, node, "Listening on")
	shared.url = "http://" + line[strings.LastIndex(line, " ")+1:]
	shared.eth = must(ethclient.Dial(shared.url))
	m.rpc(nil, "anvil_setBlockTimestampInterval", 1)
	m.rpc(nil, "anvil_setBalance", relayer.Address, quantity(ether(1e9)))
	m.deploy()
	shared.ready = true
}

// run runs a subtest, with senders and a guard of its own.
func (m *mainnet) run(name string, test func(m *mainnet)) {
	m.t.(*testing.T).Run(name, func(t *testing.T) { test(onMainnet(t)) })
}

func (m *mainnet) rpc(result any, method string, args ...any) {
	m.t.Helper()
	if err := shared.eth.Client().CallContext(m.t.Context(), result, method, args...); err != nil {
		m.t.Fatalf("%s: %v", method, err)
	}
}

// viem calls a function of viem.mjs.
func viem[T any](m *mainnet, function string, args ...any) T {
	m.t.Helper()
	var answer struct {
		Result T
		Error  string
	}
	_, err := fmt.Fprintf(shared.toViem, "%s\n", gt.JSON(m.t, append(list{function}, args...)))
	gt.Must(m.t, errors.Join(err, shared.fromViem.Decode(&answer)))
	if answer.Error != "" {
		m.t.Fatalf("viem's %s: %s", function, answer.Error)
	}
	return answer.Result
}

// read returns the words that a call answers.
func (m *mainnet) read(tx gt.Tx) (words []common.Hash) {
	m.t.Helper()
	output, err := shared.eth.CallContract(m.t.Context(), ethereum.CallMsg{From: relayer.Address, To: &tx.To, Data: tx.Data}, nil)
	gt.Must(m.t, err)
	for word := range slices.Chunk(output, 32) {
		words = append(words, common.BytesToHash(word))
	}
	return words
}

func (m *mainnet) number(tx gt.Tx) *big.Int { return m.read(tx)[0].Big() }

func (m *mainnet) address(tx gt.Tx) common.Address { return common.BigToAddress(m.number(tx)) }

func (m *mainnet) nonce(account common.Address) uint64 {
	return must(shared.eth.NonceAt(m.t.Context(), account, nil))
}

// after returns a deadline by the chain's clock.
func (m *mainnet) after(d time.Duration) uint64 {
	return must(shared.eth.HeaderByNumber(m.t.Context(), nil)).Time + uint64(d.Seconds())
}

// skip puts the chain's clock forward, from the next block on.
func (m *mainnet) skip(d time.Duration) { m.rpc(nil, "evm_setNextBlockTimestamp", m.after(d)) }

// gasPrice is enough for any block here.
const gasPrice = 2_000_000_000

// send signs and mines each call in turn, and returns the last receipt.
func (m *mainnet) send(from devnet.Account, calls ...gt.Tx) (r *types.Receipt) {
	m.t.Helper()
	for _, tx := range calls {
		signed := types.MustSignNewTx(from.Key, types.LatestSignerForChainID(common.Big1), &types.LegacyTx{
			Nonce: m.nonce(from.Address), To: &tx.To, Value: tx.Value, Data: tx.Data, Gas: 12e6, GasPrice: big.NewInt(gasPrice),
		})
		r = m.sendRaw(must(signed.MarshalBinary()))
	}
	return r
}

// sendRaw mines a signed transaction, which must succeed.
func (m *mainnet) sendRaw(raw hexutil.Bytes) *types.Receipt {
	m.t.Helper()
	mining.Lock()
	defer mining.Unlock()
	var hash common.Hash
	m.rpc(&hash, "eth_sendRawTransaction", raw)
	receipt := awaitReceipt(m.t, shared.eth, hash)
	if receipt.Status != types.ReceiptStatusSuccessful {
		var trace struct{ To, Input, Error, Output, RevertReason string }
		m.rpc(&trace, "debug_traceTransaction", hash, object{"tracer": "callTracer"})
		m.t.Fatalf("%.10s on %s failed: %s %s %s", trace.Input, trace.To, trace.Error, trace.RevertReason, trace.Output)
	}
	return receipt
}

// awaitReceipt asks far more often than gt.Eventually would, because the suite waits for thousands of receipts in turn.
func awaitReceipt(t testing.TB, node *ethclient.Client, hash common.Hash) *types.Receipt {
	t.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for {
		receipt, err := node.TransactionReceipt(t.Context(), hash)
		if err == nil {
			return receipt
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s was not mined: %v", hash, err)
		}
		time.Sleep(time.Millisecond)
	}
}

// newKey returns an account that the chain has not seen.
func (m *mainnet) newKey(name string) devnet.Account {
	shared.accounts++
	account := devnet.NewAccount(fmt.Sprint(name, shared.accounts))
	m.names[account.Address] = name
	return account
}

// fund gives an address 1,000 ETH, 1,000 WETH, and a million each of USDC and DAI.
func (m *mainnet) fund(address common.Address) {
	m.t.Helper()
	m.rpc(nil, "anvil_setBalance", address, quantity(ether(1000)))
	m.send(relayer, call(multicall3, "aggregate3((address,bool,bytes)[])", list{
		list{usdc, false, calldata("mint(address,uint256)", address, dollars(1e6))},
		list{dai, false, calldata("mint(address,uint256)", address, ether(1e6))},
	}), transfer(weth, address, ether(1000)))
}

// sign returns r, s and v, with a v of 27 or 28.
func sign(signer devnet.Account, hash common.Hash) hexutil.Bytes {
	signature := must(crypto.Sign(hash[:], signer.Key))
	signature[64] += 27
	return signature
}

func milliether(n int64) *big.Int { return devnet.Units(n, 15) }
func cents(n int64) *big.Int      { return devnet.Units(n, 4) }

func transfer(token, to common.Address, amount *big.Int) gt.Tx {
	return call(token, "transfer(address,uint256)", to, amount)
}

func approve(token, spender common.Address, amount *big.Int) gt.Tx {
	return call(token, "approve(address,uint256)", spender, amount)
}
