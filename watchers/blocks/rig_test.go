package blocks

import (
	"context"
	"fmt"
	"log/slog"
	"math/big"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"
	json "github.com/go-json-experiment/json/v1"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

var (
	wallet   = devnet.Wallet
	faucet   = devnet.Faucet
	stranger = common.Address{0x57}
	token    = devnet.At("Token")
	// till sends 1 wei to whoever calls it with data, and logs nothing.
	till     = common.Address{0x71}
	tillCode = common.FromHex("0x3615600e575f5f5f5f6001335af15b00")
)

// rig is a watcher, its node behind a relay, and a sink that records.
type rig struct {
	*testing.T
	node    *devnet.Node
	relay   *relay.Relay
	network *chain.Network
	chain   watchers.Chain
	public  bool
	stop    func()

	mu     sync.Mutex
	events []string
	refuse error // what Mined returns, after it has recorded
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T, watched ...common.Address) *rig {
	r := &rig{T: t}
	r.network = &chain.Network{Name: "local", ID: 1337, Stack: chain.Optimism, Poll: 10 * time.Millisecond, BlindAfter: time.Minute}
	r.newNode()
	db, err := store.Open(filepath.Join(t.TempDir(), "db"), "signer")
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	r.chain = watchers.Chain{Policy: new(policy.Current), Store: db, Sink: r, Log: slog.New(slog.DiscardHandler)}
	r.watch(watched...)
	return r
}

func (r *rig) newNode() {
	node, err := devnet.Start(devnet.Options{ChainID: 1337, Code: map[common.Address][]byte{till: tillCode}})
	must(r, err)
	r.Cleanup(func() { must(r, node.Close()) })
	r.node = node
	r.relay = relay.Start(r, node.URL)
	r.network.Endpoints = []chain.Endpoint{{Label: "rpc", URL: r.relay.URL}}
}

func (r *rig) watch(addresses ...common.Address) {
	var p policy.Policy
	for _, address := range addresses {
		p.Wallets = append(p.Wallets, policy.Party{Address: address})
	}
	r.chain.Policy.Store(&p)
}

// start runs the watcher with nothing but the store left from an earlier run.
func (r *rig) start() {
	r.chain.Client = chain.NewClient(r.network)
	r.chain.Health = &watchers.Health{Store: r.chain.Store, Log: r.chain.Log}
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { run(ctx, r.chain, r.public) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
	r.Cleanup(r.stop)
	r.until("a first status", func() bool { return r.status().State != "" })
}

// down leaves a cursor at the head, and no watcher.
func (r *rig) down() {
	r.start()
	r.stop()
}

func (r *rig) status() (status watchers.Status) {
	for _, status = range r.chain.Health.Statuses() {
		break
	}
	return status
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(40 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain for %s; status %+v, events %q", what, r.status(), r.seen())
		}
	}
}

func (r *rig) reaches(state watchers.State, detail string) {
	r.Helper()
	r.until(fmt.Sprint(state, " ", detail), func() bool {
		status := r.status()
		return status.State == state && strings.Contains(status.Detail, detail)
	})
}

func (r *rig) Pending(context.Context, uint64, chain.Transaction) error { return nil }

func (r *rig) Mined(_ context.Context, _ uint64, block watchers.Block) error {
	var event strings.Builder
	fmt.Fprint(&event, uint64(block.Number))
	for _, tx := range block.Txs {
		event.WriteString(" " + tx.Transaction.Hash.Hex())
		if tx.Receipt.BlockHash != block.Hash || tx.Receipt.GasUsed == 0 {
			r.Errorf("block %d came with the receipt %+v", block.Number, tx.Receipt)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event.String())
	return r.refuse
}

func (r *rig) Reorged(_ context.Context, _, from uint64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, reorged(from))
	return nil
}

func reorged(from uint64) string { return fmt.Sprint("reorged from ", from) }

func (r *rig) seen() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

// expect waits for the events since the last call.
func (r *rig) expect(want ...string) {
	r.Helper()
	r.until(fmt.Sprintf("%q", want), func() bool { return len(r.seen()) >= len(want) })
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.events, want) {
		r.Fatalf("events:\n%s\nwant:\n%s", strings.Join(r.events, "\n"), strings.Join(want, "\n"))
	}
	r.events = nil
}

func (r *rig) gaps() (messages []string) {
	page, err := r.chain.Store.Alerts(verdict.AlertFilter{Paging: verdict.Paging{Limit: 50}})
	must(r, err)
	for _, item := range page.Items {
		var alert verdict.Alert
		must(r, json.Unmarshal(item, &alert))
		if alert.Code == "watcher-gap" {
			messages = append(messages, alert.Message)
		}
	}
	return messages
}

func (r *rig) height() uint64 {
	number, err := r.node.BlockNumber(r.Context())
	must(r, err)
	return number
}

func (r *rig) mine(blocks int) {
	for range blocks {
		r.node.Mine()
	}
}

// send mines a transaction, even one that reverts, and returns the event that would report it.
func (r *rig) send(from devnet.Account, to common.Address, wei int64, data []byte, delegations ...types.SetCodeAuthorization) string {
	r.Helper()
	nonce, err := r.node.NonceAt(r.Context(), from.Address, nil)
	must(r, err)
	var body types.TxData = &types.LegacyTx{
		Nonce: nonce, To: &to, Value: big.NewInt(wei), Data: data, Gas: 500_000, GasPrice: big.NewInt(10 * params.GWei),
	}
	if delegations != nil {
		setCode := &types.SetCodeTx{Nonce: nonce, To: to, Gas: 500_000, AuthList: delegations, GasFeeCap: uint256.NewInt(10 * params.GWei)}
		setCode.GasTipCap = setCode.GasFeeCap
		body = setCode
	}
	tx := types.MustSignNewTx(from.Key, types.LatestSignerForChainID(big.NewInt(1337)), body)
	must(r, r.node.SendTransaction(r.Context(), tx))
	r.node.Mine()
	return fmt.Sprint(r.height(), " ", tx.Hash())
}

func (r *rig) call(from devnet.Account, to common.Address, signature string, arguments ...any) string {
	r.Helper()
	return r.send(from, to, 0, devnet.Calldata(signature, arguments...))
}

func (r *rig) pay() string { return r.send(wallet, stranger, 1, nil) }

// pull takes tokens from the wallet, which only a log shows.
func (r *rig) pull() string {
	return r.call(faucet, token, "transferFrom(address,address,uint256)", wallet.Address, stranger, 0)
}

// drain takes coin from an account with the till's code, which only its balance shows.
func (r *rig) drain(account common.Address) string {
	r.send(faucet, account, 0, []byte{1})
	return fmt.Sprint(r.height())
}

func (r *rig) delegate(to common.Address) string {
	nonce, err := r.node.NonceAt(r.Context(), wallet.Address, nil)
	must(r, err)
	signed, err := types.SignSetCode(wallet.Key, types.SetCodeAuthorization{Address: to, Nonce: nonce})
	must(r, err)
	return r.send(faucet, stranger, 0, nil, signed)
}

// asked counts the calls since the last count, by method. Blocks with their transactions count as "full".
func (r *rig) asked() (requests, calls int, methods map[string]int) {
	methods = map[string]int{}
	for _, request := range r.relay.Take() {
		requests++
		calls += len(request)
		for _, call := range request {
			methods[call.Method]++
			if call.Method == "eth_getBlockByNumber" && string(call.Params[1]) == "true" {
				methods["full"]++
			}
		}
	}
	return requests, calls, methods
}
