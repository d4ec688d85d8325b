package store

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	identity = proof.NewIdentity(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	epoch    = time.Date(2026, 12, 31, 0, 0, 0, 0, time.UTC)
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// filled returns a store of n random verdicts, two to a second.
func filled(t *testing.T, n int) (*Store, []*verdict.Verdict) {
	t.Helper()
	s, err := Open(filepath.Join(t.TempDir(), "db"), identity.DID())
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	random := rand.New(rand.NewPCG(1, 2))
	var all []*verdict.Verdict
	must(t, s.Update(func(tx Tx) error {
		for i := range n {
			v := &verdict.Verdict{
				ID:        fmt.Sprint("id-", i+1),
				Seq:       uint64(i + 1),
				CreatedAt: epoch.Add(time.Duration(i/2) * time.Second),
				Source:    pick(random, verdict.Sources[:2]...),
				ChainID:   pick[uint64](random, 1, 10, 100),
				Decision:  pick(random, verdict.Decisions...),
				Wallet:    pick(random, nil, &common.Address{1}, &common.Address{2}),
				Request:   verdict.Request{TxHash: pick(random, nil, nil, &common.Hash{byte(i % 20)})},
				Findings:  []verdict.Finding{{Code: pick(random, "a", "ab")}, {Code: pick(random, "a", "c")}},
			}
			_, v.Prev = tx.Head()
			sealed, err := identity.Seal(v)
			must(t, err)
			must(t, tx.AddVerdict(v, sealed))
			all = append(all, v)
		}
		return nil
	}))
	return s, all
}

func matches(f verdict.Filter, v *verdict.Verdict) bool {
	hasFinding := slices.ContainsFunc(v.Findings, func(found verdict.Finding) bool { return found.Code == f.Finding })
	return (f.Wallet == nil || v.Wallet != nil && *v.Wallet == *f.Wallet) &&
		(f.TxHash == nil || v.TxHash != nil && *v.TxHash == *f.TxHash) &&
		(f.ChainID == 0 || v.ChainID == f.ChainID) &&
		(f.Decision == "" || v.Decision == f.Decision) &&
		(f.Source == "" || v.Source == f.Source) &&
		(f.Finding == "" || hasFinding) &&
		!v.CreatedAt.Before(f.Since) &&
		(f.Until.IsZero() || v.CreatedAt.Before(f.Until))
}

func TestIndexesAgreeWithAScan(t *testing.T) {
	s, all := filled(t, 600)
	random := rand.New(rand.NewPCG(3, 4))
	found := 0
	for range 300 {
		moment := func() time.Time { return epoch.Add(time.Duration(random.IntN(640)-20) * time.Second / 2) }
		filter := verdict.Filter{
			Wallet:   pick(random, nil, nil, &common.Address{1}),
			ChainID:  pick[uint64](random, 0, 0, 1, 10, 7),
			Decision: pick(random, "", "", verdict.Safe),
			Source:   pick(random, "", "", verdict.Intent),
			Finding:  pick(random, "", "", "a", "ab"),
			TxHash:   pick(random, nil, nil, nil, &common.Hash{3}),
			Since:    pick(random, time.Time{}, moment()),
			Until:    pick(random, time.Time{}, moment()),
			Paging:   verdict.Paging{Limit: 1 + random.IntN(40)},
		}
		var want, got []uint64
		for _, v := range slices.Backward(all) {
			if matches(filter, v) {
				want = append(want, v.Seq)
			}
		}
		for more := true; more; {
			page, err := s.Verdicts(filter)
			must(t, err)
			for _, item := range page.Items {
				var v struct{ Seq uint64 }
				must(t, json.Unmarshal(item, &v))
				got = append(got, v.Seq)
			}
			more = page.Next != ""
			if more && len(page.Items) != filter.Limit {
				t.Fatalf("a page of %d, with a limit of %d, is not the last", len(page.Items), filter.Limit)
			}
			filter.Before, _ = strconv.ParseUint(page.Next, 10, 64)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%+v\n got %v\nwant %v", filter, got, want)
		}
		found += len(got)
	}
	if found < 1000 {
		t.Errorf("the filters matched only %d verdicts in all, which shows little", found)
	}
}

func TestAudit(t *testing.T) {
	stranger := proof.NewIdentity(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize)))
	resealed := func(by *proof.Identity) func(*bolt.Tx, []*verdict.Verdict) error {
		return func(tx *bolt.Tx, all []*verdict.Verdict) error {
			all[279].Summary = "rewritten"
			sealed, err := by.Seal(all[279])
			return errors.Join(err, Verdicts.records(tx).Put(numberKey(280), sealed))
		}
	}
	for problem, tamper := range map[string]func(*bolt.Tx, []*verdict.Verdict) error{
		"": func(*bolt.Tx, []*verdict.Verdict) error { return nil },
		"verdict 280: the content was changed": func(tx *bolt.Tx, _ []*verdict.Verdict) error {
			sealed := Verdicts.lookUp(View{bolt: tx, compressor: newCompressor()}, 280)
			changed := bytes.Replace(sealed, []byte(`"authorises":false`), []byte(`"authorises":true`), 1)
			return Verdicts.records(tx).Put(numberKey(280), changed)
		},
		"verdict 100: it is damaged": func(tx *bolt.Tx, _ []*verdict.Verdict) error {
			stored := bytes.Clone(Verdicts.records(tx).Get(numberKey(100)))
			stored[len(stored)/2] ^= 1
			return Verdicts.records(tx).Put(numberKey(100), stored)
		},
		"verdict 280: signed by another key": resealed(stranger),
		"verdict 281: it does not link":      resealed(identity),
		"verdict 2: it is missing": func(tx *bolt.Tx, _ []*verdict.Verdict) error {
			return Verdicts.records(tx).Delete(numberKey(2))
		},
		"the log ends at verdict 299": func(tx *bolt.Tx, _ []*verdict.Verdict) error {
			return Verdicts.records(tx).Delete(numberKey(300))
		},
		"verdict 5: its id": func(tx *bolt.Tx, _ []*verdict.Verdict) error {
			return Verdicts.ids(tx).Delete([]byte("id-5"))
		},
		"verdict 9: the index lacks": func(tx *bolt.Tx, all []*verdict.Verdict) error {
			return Verdicts.terms(tx).remove(9, "decision:"+string(all[8].Decision))
		},
	} {
		s, all := filled(t, 300)
		must(t, s.db.Update(func(tx *bolt.Tx) error { return tamper(tx, all) }))
		audit, err := s.Audit(t.Context(), identity.DID())
		must(t, err)
		if audit.Valid != (problem == "") || !strings.HasPrefix(audit.Problem, problem) || audit.Valid && audit.Verdicts != 300 {
			t.Errorf("audit = %+v, want the problem %q", audit, problem)
		}
	}
}

func TestAVerdictIsStoredOnceAndInOrder(t *testing.T) {
	s, all := filled(t, 2)
	next := *all[1]
	next.Seq = 3
	next.Prev = all[1].Proof.Meta.ResponseHash
	skipping := next
	skipping.ID = "new"
	skipping.Seq = 4
	for _, v := range []*verdict.Verdict{&next, &skipping} {
		if s.Update(func(tx Tx) error { return tx.AddVerdict(v, []byte("{}")) }) == nil {
			t.Errorf("stored %s as verdict %d", v.ID, v.Seq)
		}
	}
	if _, err := s.Verdict("new"); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}

func TestOpenLeavesAForeignFileAlone(t *testing.T) {
	for want, meta := range map[string][2]string{
		"newer clearwatch":         {"format", strconv.Itoa(Format + 1)},
		"not a clearwatch store":   {"format", "x"},
		"restore the original key": {"signer", "did:key:other"},
	} {
		path := filepath.Join(t.TempDir(), "db")
		s, err := Open(path, identity.DID())
		must(t, err)
		must(t, s.db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put([]byte(meta[0]), []byte(meta[1])) }))
		must(t, s.Close())
		before, err := os.ReadFile(path)
		must(t, err)

		if _, err := Open(path, identity.DID()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%s: the file was changed", want)
		}
	}
}
