package mempool_test

import (
	"context"
	"errors"
	"log/slog"
	"math/big"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/mempool"
)

const (
	chainID = 1337
	ample   = 20 * time.Second
)

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startNode(t *testing.T) *devnet.Node {
	t.Helper()
	node, err := devnet.Start(devnet.Options{ChainID: chainID})
	must(t, err)
	t.Cleanup(func() { must(t, node.Close()) })
	return node
}

func network(url string) *chain.Network {
	return &chain.Network{
		Name: "local", ID: chainID, Stack: chain.Ethereum, Poll: 20 * time.Millisecond, BlindAfter: time.Minute,
		Endpoints: []chain.Endpoint{{Label: "rpc", URL: url}},
	}
}

func sign(t *testing.T, id uint64, from devnet.Account, nonce uint64) *types.Transaction {
	t.Helper()
	tx, err := types.SignNewTx(from.Key, types.LatestSignerForChainID(new(big.Int).SetUint64(id)), &types.DynamicFeeTx{
		Nonce: nonce, To: &common.Address{0xbb}, Value: common.Big1, Gas: params.TxGas,
		GasTipCap: big.NewInt(params.GWei), GasFeeCap: big.NewInt(10 * params.GWei),
	})
	must(t, err)
	return tx
}

// send returns once the transaction is pending, which the node sees to in the background.
func send(t *testing.T, node *devnet.Node, from devnet.Account, nonce uint64) common.Hash {
	t.Helper()
	tx := sign(t, node.ChainID, from, nonce)
	must(t, node.SendTransaction(t.Context(), tx))
	eventually(t, "the transaction is pending", func() bool {
		next, err := node.PendingNonceAt(t.Context(), from.Address)
		return err == nil && next > nonce
	})
	return tx.Hash()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(ample); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

// rig is a watcher, and the Sink that records what it reports.
type rig struct {
	watchers.Chain
	t      *testing.T
	got    chan chain.Transaction
	before func(context.Context, chain.Transaction) error
	// public has the watcher spare the node, as it would a public endpoint.
	public bool
}

func newRig(t *testing.T, n *chain.Network, watched ...common.Address) *rig {
	t.Helper()
	db, err := store.Open(filepath.Join(t.TempDir(), "store"), "did:key:test")
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	r := &rig{t: t, got: make(chan chain.Transaction, 1000)}
	r.Chain = watchers.Chain{
		Client: chain.NewClient(n),
		Policy: new(policy.Current),
		Store:  db,
		Sink:   r,
		Log:    quiet,
		Health: &watchers.Health{Store: db, Log: quiet},
	}
	r.watch(watched...)
	return r
}

func (r *rig) start() *rig {
	must(r.t, guardtest.OnlyLoopback(&config.Config{Chains: chain.Networks{r.Network}}))
	var running sync.WaitGroup
	running.Go(func() { mempool.RunAs(r.t.Context(), r.Chain, r.public) })
	r.t.Cleanup(running.Wait)
	return r
}

func (r *rig) watch(addresses ...common.Address) {
	var p policy.Policy
	for _, address := range addresses {
		p.Wallets = append(p.Wallets, policy.Party{Address: address})
	}
	r.Policy.Store(&p)
}

func (r *rig) Pending(ctx context.Context, _ uint64, tx chain.Transaction) error {
	if r.before != nil {
		if err := r.before(ctx, tx); err != nil {
			return err
		}
	}
	r.got <- tx
	return nil
}

func (*rig) Mined(context.Context, uint64, watchers.Block) error {
	return errors.ErrUnsupported
}

func (*rig) Reorged(context.Context, uint64, uint64) error { return errors.ErrUnsupported }

// expect wants exactly these to be reported next, in this order, and returns the last.
func (r *rig) expect(hashes ...common.Hash) (tx chain.Transaction) {
	r.t.Helper()
	for _, want := range hashes {
		select {
		case tx = <-r.got:
			if tx.Hash != want {
				r.t.Fatalf("got %s, nonce %d of %s; want %s", tx.Hash, *tx.Nonce, tx.From, want)
			}
		case <-time.After(ample):
			r.t.Fatalf("%s was not reported; health is %+v", want, r.Health.Statuses())
		}
	}
	return tx
}

func (r *rig) expectNothing() {
	r.t.Helper()
	select {
	case tx := <-r.got:
		r.t.Fatalf("%s of %s was reported", tx.Hash, tx.From)
	case <-time.After(5 * r.Network.Poll):
	}
}

func (r *rig) expectHealth(state watchers.State, words string) (status watchers.Status) {
	r.t.Helper()
	isWanted := func() bool {
		return status.Name == "pending" && status.State == state && strings.Contains(status.Detail, words)
	}
	for end := time.Now().Add(ample); !isWanted(); time.Sleep(time.Millisecond) {
		if time.Now().After(end) {
			r.t.Fatalf("health is %+v, want %s with %q", status, state, words)
		}
		if all := r.Health.Statuses(); len(all) > 0 {
			status = all[0]
		}
	}
	return status
}
