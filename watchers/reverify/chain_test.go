//go:build unix

package reverify

import (
	"encoding/binary"
	"log/slog"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
	"github.com/clearwatch/clearwatch/watchers/allowances"
)

const (
	localChain = 1337
	signer     = "did:key:test"
)

var trustedContract = common.Address{0xcc}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startVerifier opens the store at a path, and starts a node on which the config trusts one address.
func startVerifier(t *testing.T, path string) (*Verifier, *chain.Client) {
	t.Helper()
	node, err := devnet.Start(devnet.Options{ChainID: localChain})
	must(t, err)
	t.Cleanup(func() { must(t, node.Close()) })
	records, err := store.Open(path, signer)
	must(t, err)
	t.Cleanup(func() { must(t, records.Close()) })

	current := new(policy.Current)
	current.Store(&policy.Policy{Trusted: policy.Parties{{Address: trustedContract, Chains: []uint64{localChain}}}})
	health := &watchers.Health{Store: records, Log: slog.New(slog.DiscardHandler)}
	network := &chain.Network{
		Name: "local", ID: localChain, Stack: chain.Ethereum, BlindAfter: time.Minute,
		Endpoints: []chain.Endpoint{{Label: "rpc", URL: node.URL}},
	}
	lister := &allowances.Lister{Policy: current, Store: records}
	return &Verifier{Policy: current, Store: records, Health: health, Allowances: lister.ListOn}, chain.NewClient(network)
}

func TestAnUnreadableListOfContractsIsAFailure(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	must(t, store.Create(path, signer))
	file, err := bolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, file.Update(func(tx *bolt.Tx) error {
		return tx.Bucket([]byte("reliances")).Put(binary.BigEndian.AppendUint64(nil, localChain), []byte("damaged"))
	}))
	must(t, file.Close())

	for name, trusts := range map[string]bool{"the config names a contract": true, "it names none": false} {
		t.Run(name, func(t *testing.T) {
			v, client := startVerifier(t, path)
			if !trusts {
				v.Policy.Store(new(policy.Policy))
			}
			err := v.verifyChain(t.Context(), client, new(Report))
			statuses := v.Health.Statuses()
			if err == nil || len(statuses) != 1 || statuses[0].State != watchers.Failing {
				t.Errorf("the error is %v, and health is %+v", err, statuses)
			}
		})
	}
}

func TestAnAlertIsReportedOnlyOnceItIsStored(t *testing.T) {
	v, client := startVerifier(t, filepath.Join(t.TempDir(), "db"))
	earlier := verdict.Code{Implementation: common.Address{1}}
	known := store.Reliance{Site: store.Site{ChainID: localChain, Contract: trustedContract}, Accepted: earlier, Code: earlier}
	must(t, v.Store.Update(func(tx store.Tx) error { return tx.PutReliance(known) }))

	// While no file may have a size, every commit fails.
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Max: limit.Max}))
	var failed Report
	err := v.verifyChain(t.Context(), client, &failed)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, err)
	if len(failed.Alerts) != 0 || len(failed.Problems) != 1 {
		t.Errorf("with a commit that fails, the report is %+v", failed)
	}

	var stored Report
	must(t, v.verifyChain(t.Context(), client, &stored))
	if len(stored.Alerts) != 1 || len(stored.Problems) != 0 {
		t.Errorf("with a commit that succeeds, the report is %+v", stored)
	}
}
