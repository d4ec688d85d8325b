package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

func isLost(err error) bool {
	_, is := errors.AsType[*LostError](err)
	return is
}

// The ledger of the fixture has no checksums, so only recomputing it can find these.
func TestATotalThatDiffersFromItsRecordsIsFound(t *testing.T) {
	const signer = "did:key:z6MkujU4yduUZZ3rsfQGKa1wW5hxzVYuDTMAqhoTtVqbXG9Q"
	backup, err := os.Open("testdata/format2.db.gz")
	must(t, err)
	defer backup.Close()
	var whole bytes.Buffer
	must(t, Unpack(&whole, backup))
	for sound, flipped := range map[string]string{
		`"spent":"15000000"`:    `"spent":"11000000"`,
		`"reserved":"20000000"`: `"reserved":"00000000"`,
		`"amount":"10000000"`:   `"amount":"12000000"`,
	} {
		path := filepath.Join(t.TempDir(), "db")
		must(t, os.WriteFile(path, bytes.ReplaceAll(whole.Bytes(), []byte(sound), []byte(flipped)), 0o600))
		if _, err := OpenExisting(path, signer, slog.Default()); !isLost(err) {
			t.Errorf("with %s: %v", flipped, err)
		}
	}
}

func TestNoFlippedBitFreesABudgetOrEndsTheProcess(t *testing.T) {
	const revoked Value[bool] = "revoked"
	s, _ := filled(t, 3)
	now := time.Now()
	budget := ledger.Budget{Account: common.Address{1}, ChainID: 1}
	must(t, s.UpdateLedger(now, func(book *ledger.Ledger) error {
		book.Describe(ledger.Description{Budget: budget, Base: verdict.AmountOf(100)})
		book.AdoptSpent(ledger.Hold{Budget: budget, Amount: verdict.AmountOf(9)}, now.Add(time.Hour), "payment")
		return nil
	}))
	must(t, revoked.Change(s, func(value *bool) error {
		*value = true
		return nil
	}))
	whole, err := os.ReadFile(s.db.Path())
	must(t, err)

	stateOf := func(path string) (state string, err error) {
		s, err := OpenExisting(path, identity.DID(), slog.Default())
		if err != nil {
			return "", err
		}
		defer s.Close()
		isRevoked, readErr := revoked.Read(s)
		err = s.View(func(v View) error {
			book := v.Ledger(now)
			usage := book.Usage(budget)
			state = fmt.Sprint(usage.Counted(), " ", isRevoked)
			return book.Err()
		})
		return state, errors.Join(readErr, err)
	}
	// Most of a page is empty, so the flips go to the bytes that are not.
	var offsets []int
	for offset := 1; offset < len(whole); offset++ {
		if whole[offset] != 0 || whole[offset-1] != 0 {
			offsets = append(offsets, offset)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	dir := t.TempDir()
	refused := 0
	for trial := range 1000 {
		offset := offsets[random.IntN(len(offsets))]
		bit := random.IntN(8)
		content := bytes.Clone(whole)
		content[offset] ^= 1 << bit
		path := filepath.Join(dir, fmt.Sprint(trial))
		must(t, os.WriteFile(path, content, 0o600))
		state, err := stateOf(path)
		if err != nil {
			refused++
		} else if state != "9 true" {
			t.Errorf("bit %d of byte %d, in %q, gives %s", bit, offset, whole[max(offset-20, 0):offset+20], state)
		}
		must(t, os.Remove(path))
	}
	if refused == 0 {
		t.Error("no flip was noticed")
	}
}

func TestACallersOwnPanicIsNoDamage(t *testing.T) {
	s, _ := filled(t, 1)
	defer func() {
		if recover() == nil {
			t.Error("the panic was swallowed")
		}
		must(t, s.SetCursor("still", "works"))
	}()
	_ = s.View(func(View) error { panic("a bug") })
}

// bbolt copies a small table to the heap, so a record that lies outside its table reads whatever is there at that moment.
func TestARecordThatLiesOutsideItsTableIsFound(t *testing.T) {
	s, _ := filled(t, 1)
	must(t, s.SetCursor("a cursor", "its place"))
	whole, err := os.ReadFile(s.db.Path())
	must(t, err)
	// The table has one record, so its only element of 16 bytes comes just before the key. The key's position is its second word.
	key := bytes.LastIndex(whole, []byte("a cursor"))
	position := key - 16 + 4
	for bit := range 32 {
		content := bytes.Clone(whole)
		content[position+bit/8] ^= 1 << (bit % 8)
		path := filepath.Join(t.TempDir(), "db")
		must(t, os.WriteFile(path, content, 0o600))
		if _, err := Inspect(path, identity.DID(), time.Second); !isLost(err) {
			t.Errorf("with bit %d of the position flipped: %v", bit, err)
		}
	}
}
