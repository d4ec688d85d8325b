//go:build interop

package interop

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/mempool"
)

type pendingSink struct {
	watchers.Sink
	got chan chain.Transaction
}

func (s pendingSink) Pending(_ context.Context, _ uint64, tx chain.Transaction) error {
	s.got <- tx
	return nil
}

func TestAnvilsMempool(t *testing.T) {
	for _, means := range []string{"subscription", "filter"} {
		t.Run(means, func(t *testing.T) { testAnvilsMempool(t, means) })
	}
}

// testAnvilsMempool runs the watcher alone. means is the word by which its health says how it learns of transactions.
func testAnvilsMempool(t *testing.T, means string) {
	node := startAnvil(t)
	node.cast("rpc", "evm_setAutomine", false)
	cfg, err := config.Parse([]byte(gt.LocalConfig(node.url)))
	gt.Must(t, err)
	network := cfg.Chains[0]
	network.Poll = 50 * time.Millisecond
	if means == "subscription" {
		network.WS = "ws" + strings.TrimPrefix(node.url, "http")
	}
	db, err := store.Open(filepath.Join(t.TempDir(), "store"), "did:key:test")
	gt.Must(t, err)
	t.Cleanup(func() { gt.Must(t, db.Close()) })
	sink := pendingSink{got: make(chan chain.Transaction, 10)}
	log := gt.Logger(t)
	watched := watchers.Chain{
		Client: chain.NewClient(network),
		Policy: new(policy.Current),
		Store:  db,
		Sink:   sink,
		Log:    log,
		Health: &watchers.Health{Store: db, Log: log},
	}
	watched.Policy.Store(cfg.Policy)

	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	key := hexutil.Encode(crypto.FromECDSA(devnet.Wallet.Key))
	nonce := node.number("nonce", wallet).Uint64()
	for i := range uint64(3) {
		hash := node.cast("send", "--async", "--private-key", key, "--nonce", nonce+i, "--value", 1, friend)
		// The first transaction is pending before the watcher starts.
		if i == 0 {
			running.Go(func() { mempool.Run(t.Context(), watched) })
		}
		select {
		case tx := <-sink.got:
			if tx.Hash.Hex() != hash || tx.From != wallet {
				t.Fatalf("got %+v, want %s", tx, hash)
			}
		case <-time.After(10 * time.Second):
			t.Fatalf("%s was not reported; health is %v", hash, watched.Health.Statuses())
		}
	}
	status := fmt.Sprint(watched.Health.Statuses())
	t.Log(status)
	if !strings.Contains(status, means) || strings.Contains(status, ";") {
		t.Errorf("health is %s", status)
	}
}
