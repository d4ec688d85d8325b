package store

import (
	"bytes"
	"path/filepath"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// Without its witness, a reservation that a lost block has ended would never come back.
// Without its outstanding nonce, a Safe's verdict would lapse while its execution can go through.
func TestWitnessesAndOutstandingNoncesOutlastRetentionAndABackup(t *testing.T) {
	s, _ := filled(t, 1)
	now := time.Now()
	safe := common.Address{5}
	nonce := chain.NonceOfSafe(safe, verdict.AmountOf(7))
	witness := verdict.BlockRef{Number: 9, Hash: common.Hash{9}}
	must(t, s.UpdateLedger(now, func(book *ledger.Ledger) error {
		holds := []ledger.Hold{{Budget: ledger.Budget{Account: safe, ChainID: 1}, Amount: verdict.AmountOf(90)}}
		expired := ledger.Terms{Account: safe, Holds: holds, Deadline: now.Add(-time.Minute)}
		book.Authorise(ledger.Authorisation{ID: "expired", ChainID: 1, Wallet: safe, CreatedAt: now}, 8, []ledger.Terms{expired})
		key := book.Authorisation("expired").Stakes[0].Reservation
		book.Observe(ledger.Evidence{
			ChainID: 1, Block: witness.Number, Hash: witness.Hash, Time: now, IsHead: true, Reservations: []ledger.Key{key},
		})
		book.NoteOutstanding(1, safe, nonce, common.Hash{1})
		return nil
	}))
	_, err := s.Prune(t.Context(), identity, Retention{DryRuns: time.Hour, Verdicts: time.Hour}, now.Add(30*ledger.Day))
	must(t, err)

	path := filepath.Join(t.TempDir(), "db")
	_, err = Restore(t.Context(), path, identity.DID(), bytes.NewReader(backupOf(t, s)))
	must(t, err)
	restored, err := Open(path, identity.DID())
	must(t, err)
	defer restored.Close()
	must(t, restored.View(func(view View) error {
		book := view.Ledger(now)
		if got := book.Witnesses(1); len(got) != 1 || got[0].BlockRef != witness {
			t.Errorf("the witnesses are %+v, want %+v", got, witness)
		}
		earlier := &ledger.Reservation{ChainID: 1, Terms: ledger.Terms{Account: safe}, CreatedAt: now.Add(-time.Second)}
		if got := book.OutstandingChecks(earlier); len(got) != 1 || got[0].To != safe {
			t.Errorf("an earlier verdict waits for %+v, want the Safe's nonce", got)
		}
		return book.Err()
	}))
}
