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
	l, safe := openEmpty(t), common.Address{1}
	coin := Budget{Account: safe, ChainID: 1}
	outcome := Outcome{ChainID: 1}
	for id, payment := range map[string]struct{ nonce, amount uint64 }{"first": {0, 4}, "asked again": {0, 4}, "second": {1, 5}} {
		amount, digest := verdict.AmountOf(payment.amount), common.Hash{byte(payment.nonce)}
		nonce := chain.NonceOfSafe(safe, verdict.AmountOf(payment.nonce))
		terms := TermsOf(nonce, []Hold{{Budget: coin, Amount: amount, Unlogged: amount}})
		l.Authorise(Authorisation{ID: id, ChainID: 1, Digests: []common.Hash{digest}}, 1, []Terms{terms})
		outcome.Nonces, outcome.Digests = append(outcome.Nonces, nonce), append(outcome.Digests, digest)
	}
	outcome.Verdicts = []string{"second"}
	l.Mine(outcome)
	if usage := l.Usage(coin); usage.Spent.Cmp(verdict.AmountOf(9)) != 0 || usage.Reserved.Sign() != 0 || l.Err() != nil {
		t.Errorf("%s is spent and %s reserved: %v", usage.Spent, usage.Reserved, l.Err())
	}
}
