package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// Audit is the result of checking the whole verdict log, and the ledger.
type Audit struct {
	Valid    bool   `json:"valid"`
	Verdicts uint64 `json:"verdicts"` // the number that passed, from the first on
	Signer   string `json:"signer"`
	Head     string `json:"head"` // the responseHash of the last that passed
	Problem  string `json:"problem,omitempty"`
}

// Audit checks that every verdict is signed by signer, links to the one before
// and can be found through the indexes. It stops at the first that fails. Then it reads
// every table, and recomputes the ledger's totals.
//
// A log that was put back to an earlier copy of itself passes. Only a head that
// was noted elsewhere can show that.
func (s *Store) Audit(ctx context.Context, signer string) (Audit, error) {
	audit := Audit{Signer: signer}
	// The audit takes many short transactions, since no page that is freed during a long one can be used again.
	for !audit.Valid && audit.Problem == "" {
		if err := ctx.Err(); err != nil {
			return Audit{}, err
		}
		if err := s.db.View(audit.advance); err != nil {
			return Audit{}, err
		}
	}
	if !audit.Valid {
		return audit, nil
	}
	err := s.db.View(func(tx *bolt.Tx) error {
		problem := cmp.Or(readPages(tx), checkValues(tx), ledger.Open(tx, time.Time{}).Audit())
		if problem != nil {
			audit.Valid = false
			audit.Problem = problem.Error()
		}
		return nil
	})
	return audit, err
}

// advance checks the next few verdicts. At the end of the log, it sets Valid or Problem.
func (a *Audit) advance(tx *bolt.Tx) error {
	const verdictsPerTransaction = 256
	cursor := Verdicts.records(tx).Cursor()
	key, record := cursor.Seek(numberKey(a.Verdicts + 1))
	for range verdictsPerTransaction {
		if key == nil {
			seq, hash := View{bolt: tx}.Head()
			a.Valid = seq == a.Verdicts && hash == a.Head
			if !a.Valid {
				a.Problem = fmt.Sprintf("the log ends at verdict %d, but %d were written", a.Verdicts, seq)
			}
			break
		}
		v, problem := a.check(tx, key, record)
		if problem != "" {
			a.Problem = fmt.Sprintf("verdict %d: %s", a.Verdicts+1, problem)
			break
		}
		a.Verdicts = v.Seq
		a.Head = v.Proof.Meta.ResponseHash
		key, record = cursor.Next()
	}
	return nil
}

func (a *Audit) check(tx *bolt.Tx, key, record []byte) (v *verdict.Verdict, problem string) {
	if !bytes.Equal(key, numberKey(a.Verdicts+1)) {
		return nil, "it is missing"
	}
	doc, err := proof.Open(record, proof.Expect{DID: a.Signer})
	if err != nil {
		return nil, err.Error()
	}
	v = doc.Verdict
	switch {
	case v == nil:
		return nil, "it is not a verdict"
	case v.Seq != a.Verdicts+1 || v.Prev != a.Head:
		return nil, "it does not link to the verdict before it"
	case !bytes.Equal(Verdicts.ids(tx).Get([]byte(v.ID)), key):
		return nil, "its id does not lead to it"
	}
	terms := Verdicts.terms(tx).Cursor()
	for _, term := range verdictTerms(v) {
		if atOrBelow(terms, term, v.Seq) != v.Seq {
			return nil, "the index lacks its entry " + term
		}
	}
	return v, ""
}
