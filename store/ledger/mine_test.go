package ledger

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

func openEmpty(t *testing.T) *Ledger {
	db, err := bolt.Open(filepath.Join(t.TempDir(), "db"), 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	tx, err := db.Begin(true)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tx.Rollback() })
	if _, err := tx.CreateBucket(Bucket); err != nil {
		t.Fatal(err)
	}
	return Open(tx, time.Now())
}

// A Safe's coin leaves with no log, and as much can come in at once. Then its verdicts are all there is to go by.
func TestWhatNoReceiptShowsAddsUpOverNonces(t *testing.T) {
	book := openEmpty(t)
	safe := common.Address{1}
	coin := Budget{Account: safe, ChainID: 1}
	outcome := Outcome{ChainID: 1}
	payments := map[string]struct{ nonce, amount uint64 }{
		"first":       {nonce: 0, amount: 4},
		"asked again": {nonce: 0, amount: 4},
		"second":      {nonce: 1, amount: 5},
	}
	for id, payment := range payments {
		amount := verdict.AmountOf(payment.amount)
		digest := common.Hash{byte(payment.nonce)}
		nonce := chain.NonceOfSafe(safe, verdict.AmountOf(payment.nonce))
		terms := TermsOf(nonce, []Hold{{Budget: coin, Amount: amount, Unlogged: amount}})
		book.Authorise(Authorisation{ID: id, ChainID: 1, Digests: []common.Hash{digest}}, 1, []Terms{terms})
		outcome.Nonces = append(outcome.Nonces, nonce)
		outcome.Digests = append(outcome.Digests, digest)
	}
	outcome.Verdicts = []string{"second"}
	book.Mine(outcome)
	usage := book.Usage(coin)
	if usage.Spent.Cmp(verdict.AmountOf(9)) != 0 || usage.Reserved.Sign() != 0 || book.Err() != nil {
		t.Errorf("%s is spent and %s reserved: %v", usage.Spent, usage.Reserved, book.Err())
	}
}
