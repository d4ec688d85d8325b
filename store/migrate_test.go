package store

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/verdict"
)

// writeFormat3 writes a log by the rules of format 3, which are spelt out here. Every second verdict is a dry run.
func writeFormat3(t *testing.T, path string, count int) (signed [][]byte) {
	db, err := bolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error {
		for _, name := range bucketsOf(3) {
			_, err := tx.CreateBucket(name)
			must(t, err)
		}
		set := func(bucket, key string, value []byte) { must(t, tx.Bucket([]byte(bucket)).Put([]byte(key), value)) }
		var (
			head  string
			terms []string
		)
		for i := range count {
			v := &verdict.Verdict{
				ID: fmt.Sprintf("id-%08d", i+1), Seq: uint64(i + 1), Prev: head, CreatedAt: epoch, Source: verdict.Intent, ChainID: 1,
				Wallet: &common.Address{byte(i % 10)}, Request: verdict.Request{DryRun: i%2 == 0}, Decision: verdict.Safe,
				Digest: crypto.Keccak256Hash(numberKey(uint64(i))), Summary: strings.Repeat("Send 1 USDC. ", 400),
			}
			sealed, err := identity.Seal(v)
			must(t, err)
			signed = append(signed, sealed)
			head = v.Proof.Meta.ResponseHash
			seq := string(numberKey(v.Seq))
			set("verdicts", seq, sealed)
			set("verdicts.ids", v.ID, []byte(seq))
			set("verdicts.times", string(timeKey(epoch))+seq, nil)
			own := []string{fmt.Sprintf("wallet:%x", *v.Wallet), "decision:safe", "source:intent", "chain:1", "state:unseen"}
			own = append(own, "id:"+v.ID[3:])
			if !v.DryRun {
				own = append(own, fmt.Sprintf("digest:%x", v.Digest))
			}
			for _, term := range own {
				terms = append(terms, term+"\x00"+seq)
			}
		}
		// One large transaction is slow unless its keys come in order.
		slices.Sort(terms)
		for _, key := range terms {
			set("verdicts.terms", key, nil)
		}
		set("meta", "format", []byte("3"))
		set("meta", "signer", []byte(identity.DID()))
		set("meta", "head", []byte(head))
		return tx.Bucket([]byte("verdicts")).SetSequence(uint64(count))
	}))
	must(t, db.Close())
	return signed
}

const migrateVariable = "CLEARWATCH_TEST_MIGRATE"

// openUntil opens a store in another process, and kills that as soon as it logs some words.
func openUntil(t *testing.T, path, words string) {
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), migrateVariable+"="+path)
	logged, err := child.StderrPipe()
	must(t, errors.Join(err, child.Start()))
	hasLogged := false
	for lines := bufio.NewScanner(logged); !hasLogged && lines.Scan(); {
		hasLogged = strings.Contains(lines.Text(), words)
	}
	must(t, child.Process.Kill())
	if err := child.Wait(); err == nil || !hasLogged {
		t.Fatalf("the migration ended without logging %q: %v", words, err)
	}
}

func TestAMigrationSurvivesKills(t *testing.T) {
	if path := os.Getenv(migrateVariable); path != "" {
		_, err := OpenExisting(path, identity.DID(), slog.New(slog.NewTextHandler(os.Stderr, nil)))
		must(t, err)
		return
	}
	const count = 6000
	path := filepath.Join(t.TempDir(), "db")
	signed := writeFormat3(t, path, count)
	before, err := os.Stat(path)
	must(t, err)

	openUntil(t, path, `step="index of verdicts" done=32768 of=39000`)
	openUntil(t, path, "step=verdicts done=4096 of=6000")
	openUntil(t, path, "compacting the store")
	// A kill may leave a part of the copy.
	must(t, os.WriteFile(path+".compacting", []byte("a part"), 0o600))

	s, err := OpenExisting(path, identity.DID(), slog.New(slog.DiscardHandler))
	must(t, err)
	defer s.Close()
	h := &history{Store: s, t: t, now: epoch.Add(8 * 24 * time.Hour)}
	isSame := func(record Record, want []byte) bool { return bytes.Equal(record.JSON, want) }
	if !slices.EqualFunc(allRecords(t, s, Verdicts), signed, isSame) {
		t.Error("the signed bytes have changed")
	}
	if audit := h.audit(); !audit.Valid || audit.Verdicts != count {
		t.Errorf("the audit is %+v", audit)
	}
	if got := len(h.listed(verdict.Filter{Wallet: &common.Address{7}})); got != count/10 {
		t.Errorf("one of the 10 wallets has %d verdicts", got)
	}
	after, err := os.Stat(path)
	must(t, err)
	if after.Size() > before.Size()/5 {
		t.Errorf("the file has gone from %d to %d bytes", before.Size(), after.Size())
	}
	if dropped := h.prune(byDefault); dropped != count/2 {
		t.Errorf("%d of the old dry runs were dropped", dropped)
	}
}
