package store

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
)

func backupOf(t *testing.T, s *Store) []byte {
	t.Helper()
	snapshot, err := s.Snapshot()
	must(t, err)
	var backup bytes.Buffer
	must(t, errors.Join(snapshot.WriteBackup(&backup), snapshot.Close()))
	return backup.Bytes()
}

func TestAStalledBackupHoldsUpNoWriter(t *testing.T) {
	s, all := filled(t, 20)
	snapshot, err := s.Snapshot()
	must(t, err)
	defer snapshot.Close()
	client, server := io.Pipe()
	go func() { server.CloseWithError(snapshot.WriteBackup(server)) }()
	first := make([]byte, 1)
	_, err = client.Read(first)
	must(t, err)

	// The file has to be mapped again, which waits for every open transaction.
	must(t, s.SetCursor("large", strings.Repeat("x", 4<<20)))

	audit, err := Restore(t.Context(), filepath.Join(t.TempDir(), "db"), identity.DID(), io.MultiReader(bytes.NewReader(first), client))
	if err != nil || audit.Verdicts != 20 || audit.Head != all[19].Proof.Meta.ResponseHash {
		t.Errorf("restored %+v, %v", audit, err)
	}
	if files, _ := os.ReadDir(filepath.Dir(s.db.Path())); len(files) != 1 {
		t.Errorf("beside the store: %v", files)
	}
}

func TestTheStoreGrowsWhileItIsCopied(t *testing.T) {
	s, _ := filled(t, 1)
	copying, err := s.db.Begin(false) // A snapshot holds such a transaction for as long as its copy takes.
	must(t, err)
	defer func() { must(t, copying.Rollback()) }()
	written := make(chan error, 1)
	go func() { written <- s.SetCursor("large", strings.Repeat("x", 4<<20)) }()
	select {
	case err := <-written:
		must(t, err)
	case <-time.After(20 * time.Second):
		t.Error("a commit waits for the copy")
	}
}

func TestRestoreRefusesAndLeavesNothing(t *testing.T) {
	s, _ := filled(t, 20)
	good := backupOf(t, s)
	flipped := slices.Clone(good)
	flipped[len(good)/2] ^= 1
	packed := func(content string) []byte {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, err := w.Write([]byte(content))
		must(t, errors.Join(err, w.Close()))
		return out.Bytes()
	}
	must(t, s.db.Update(func(tx *bolt.Tx) error { return Verdicts.records(tx).Delete(numberKey(7)) }))

	for name, tc := range map[string]struct {
		backup       []byte
		signer, want string
	}{
		"an empty file":       {nil, identity.DID(), "not a whole clearwatch backup"},
		"an empty archive":    {packed(""), identity.DID(), "not a whole clearwatch backup"},
		"another archive":     {packed(strings.Repeat("text", 5000)), identity.DID(), "invalid database"},
		"one byte short":      {good[:len(good)-1], identity.DID(), "not a whole clearwatch backup"},
		"one bit wrong":       {flipped, identity.DID(), "not a whole clearwatch backup"},
		"another key":         {good, "did:key:other", "restore the original key"},
		"a verdict taken out": {backupOf(t, s), identity.DID(), "verdict 7: it is missing"},
	} {
		dir := t.TempDir()
		_, err := Restore(t.Context(), filepath.Join(dir, "db"), tc.signer, bytes.NewReader(tc.backup))
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), tc.want) || len(left) > 0 {
			t.Errorf("%s: got %v and %v, want %q and no file", name, err, left, tc.want)
		}
	}
}

func TestAStoreThatCannotGrowIsNotWritable(t *testing.T) {
	s, _ := filled(t, 1)
	if s.Update(func(Tx) error { return ErrSettled }) == nil || s.Writable() != nil {
		t.Error("a refused write is no fault of the store")
	}
	s.db.MaxSize = 1 << 20
	if s.SetCursor("large", strings.Repeat("x", 2<<20)) == nil || s.Writable() == nil {
		t.Error("a commit has just failed")
	}
	s.failedAt = s.failedAt.Add(-failureMemory)
	must(t, s.Writable())
}
