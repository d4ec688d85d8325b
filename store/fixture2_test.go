package store_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
)

// A daemon wrote testdata/format2.db.gz by the same steps as that of format 1. It differs in its ledger.
// Neither that file nor the values here may ever change.
func TestFixtureOfFormat2(t *testing.T) {
	const (
		signer   = "did:key:z6MkujU4yduUZZ3rsfQGKa1wW5hxzVYuDTMAqhoTtVqbXG9Q"
		head     = "sha256:5ca7df1231949853ee840eb08a3026644aede96bf1705e601a636870c714ab2f"
		paid     = "070661e3-85ae-88de-bca7-1083572a54f1" // 10 USDC, mined, before 5 were sent unasked
		approved = "db06d46e-476b-8dad-ba06-a38575307552" // an allowance of 20
		waiting  = "7dc4553c-03bc-8dc7-84ab-c1fa579c7c0a" // 7, pending with the nonce 4
	)
	f := restore(t, "testdata/format2.db.gz", signer)
	written := time.Date(2027, 1, 1, 5, 45, 0, 0, time.UTC)
	f.same("the audit", ok(f.Audit(t.Context(), signer)),
		store.Audit{Valid: true, Verdicts: 7, Signer: signer, Head: head})
	statuses := map[string]string{paid: "[mined mined false]", approved: "[unseen authorised true]", waiting: "[pending sent false]"}
	for id, want := range statuses {
		status := ok(f.Status(id, written))
		f.same("the status of "+id, list(status.State, status.Authorisation, status.Authorises), want)
	}
	f.same("payees", f.payees(), list(friend))
	f.ledger(written, func(book *ledger.Ledger) {
		usage := book.Usage(usdc)
		f.same("the budget", list(usage.Spent, usage.Reserved, usage.Allowances[gadget], usage.Base, usage.Token.Symbol),
			list(15_000_000, 27_000_000, 20_000_000, 1000_000_000, "USDC"))
		f.same("fees", book.Usage(ledger.Budget{Account: wallet, ChainID: 1337, Fees: true}).Spent, 152_265_033_884_035)
		f.same("a claim", book.Claims(usdc, gadget, written)[0].VerdictID, approved)
		f.same("reservations to look at", len(book.Endable(1337, wallet, 10)), 1)

		book.Mine(ledger.Outcome{ChainID: 1337, Nonces: []chain.Nonce{chain.NonceOfKey(wallet, 4)}})
		f.same("with the pending payment replaced", list(book.Usage(usdc).Reserved, book.Authorisation(waiting).State),
			list(20_000_000, "replaced"))
		book.Reorganise(1337, 0)
		usage = book.Usage(usdc)
		f.same("with every block undone", list(usage.Spent, usage.Reserved, book.Authorisation(paid).State), list(0, 42_000_000, "sent"))
	})
}

func TestADamagedVerdictDoesNotStopAMigration(t *testing.T) {
	const (
		signer = "did:key:z6MkujU4yduUZZ3rsfQGKa1wW5hxzVYuDTMAqhoTtVqbXG9Q"
		paid   = "070661e3-85ae-88de-bca7-1083572a54f1"
	)
	backup := ok(os.Open("testdata/format2.db.gz"))
	defer backup.Close()
	file := ok(io.ReadAll(ok(gzip.NewReader(backup))))
	// The verdict that is damaged is the last one, a pending payment.
	damaged := bytes.ReplaceAll(file, []byte(`"seq":7,`), []byte(`"seq";7,`))
	if bytes.Equal(damaged, file) {
		t.Fatal("the fixture has no seventh verdict")
	}
	path := filepath.Join(t.TempDir(), "db")
	if err := os.WriteFile(path, damaged, 0o600); err != nil {
		t.Fatal(err)
	}

	f := fixture{ok(store.Open(path, signer)), t}
	defer f.Close()
	f.same("an undamaged verdict", ok(f.Status(paid, written)).State, "mined")
	f.same("the audit", ok(f.Audit(t.Context(), signer)).Valid, false)
}
