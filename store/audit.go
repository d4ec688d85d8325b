package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/store/ledger"
)

// Audit is the result of checking the whole verdict log, and the ledger.
type Audit struct {
	Valid    bool   `json:"valid"`
	Verdicts uint64 `json:"verdicts"` // the number that passed, from the first on, including the dropped ones
	Signer   string `json:"signer"`
	Head     string `json:"head"` // the responseHash of the last that passed
	Problem  string `json:"problem,omitempty"`
	// Dropped is what the checkpoints among them say.
	Dropped Dropped `json:"dropped,omitzero"`
}

// Dropped counts the verdicts that retention has dropped.
type Dropped struct {
	DryRuns uint64 `json:"dryRuns"`
	Others  uint64 `json:"others"`
	// From and Until are the earliest and the latest of their times.
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

func (d *Dropped) add(g gap) {
	d.DryRuns += g.DryRuns
	d.Others += g.Last + 1 - g.First - g.DryRuns
	d.From = earlier(cmp.Or(d.From, g.From), g.From)
	d.Until = later(d.Until, g.Until)
}

// Audit checks that every verdict is signed by signer, links to the one before
// and can be found through the indexes, or else is in a checkpoint that signer has signed. It stops at the first that fails. Then it reads
// every table, and recomputes the ledger's totals.
//
// A log that was put back to an earlier copy of itself passes. Only a head that
// was noted elsewhere can show that.
func (s *Store) Audit(ctx context.Context, signer string) (Audit, error) {
	s.pruning.RLock()
	defer s.pruning.RUnlock()
	audit := auditor{Audit: Audit{Signer: signer}}
	// The audit takes many short transactions, since no page that is freed during a long one can be used again.
	for !audit.Valid && audit.Problem == "" {
		if err := ctx.Err(); err != nil {
			return Audit{}, err
		}
		if err := s.View(audit.advance); err != nil {
			return Audit{}, err
		}
	}
	if !audit.Valid {
		return audit.Audit, nil
	}
	err := s.db.View(func(tx *bolt.Tx) error {
		problem := cmp.Or(readPages(tx), checkValues(tx), ledger.Open(tx, time.Time{}).Audit())
		if problem != nil {
			audit.Valid = false
			audit.Problem = problem.Error()
		}
		return nil
	})
	return audit.Audit, err
}

// auditor is an audit under way.
type auditor struct {
	Audit
	// gaps has those of the last checkpoint that the audit has yet to reach.
	gaps []gap
	// opened has the next few records by their keys. Their signatures have been checked, but not their places in the log.
	opened map[string]openedRecord
}

// advance checks the next few verdicts. At the end of the log, it sets Valid or Problem.
func (a *auditor) advance(view View) error {
	const verdictsPerTransaction = 256
	written, head := view.Head()
	for range verdictsPerTransaction {
		seq := a.Verdicts + 1
		nextKept, _ := Verdicts.records(view.bolt).Cursor().Seek(numberKey(seq))
		var err error
		switch {
		case bytes.Equal(nextKept, numberKey(seq)):
			err = a.passVerdict(view, seq)
		case nextKept == nil && a.Verdicts == written && a.Head == head:
			a.Valid = true
			return nil
		default:
			err = a.passGap(view, seq, nextKept)
		}
		if errors.Is(err, errMissing) && nextKept == nil {
			a.Problem = fmt.Sprintf("the log ends at verdict %d, but %d were written", a.Verdicts, written)
			return nil
		}
		if err != nil {
			a.Problem = fmt.Sprintf("verdict %d: %v", seq, err)
			return nil
		}
	}
	return nil
}

var (
	errMissing  = errors.New("it is missing")
	errUnlinked = errors.New("it does not link to the verdict before it")
)

func (a *auditor) passVerdict(view View, seq uint64) error {
	key := numberKey(seq)
	if _, isOpened := a.opened[string(key)]; !isOpened {
		a.opened = openRecordsFrom(view, key, a.Signer)
	}
	record := a.opened[string(key)]
	if record.err != nil {
		return record.err
	}
	v := record.verdict
	switch {
	case v == nil:
		return errors.New("it is not a verdict")
	case v.Seq != seq || v.Prev != a.Head:
		return errUnlinked
	case !bytes.Equal(Verdicts.ids(view.bolt).Get([]byte(v.ID)), key):
		return errors.New("its id does not lead to it")
	}
	terms := Verdicts.terms(view.bolt)
	for _, term := range verdictTerms(v) {
		if !terms.has(seq, term) {
			return errors.New("the index lacks its entry " + term)
		}
	}
	a.Verdicts = seq
	a.Head = v.Proof.Meta.ResponseHash
	return nil
}

// passGap steps over the dropped verdicts from seq on. nextKept is the key of the first record after them, or nil.
func (a *auditor) passGap(view View, seq uint64, nextKept []byte) (err error) {
	if len(a.gaps) == 0 {
		a.gaps, err = view.gapsFrom(seq, a.Signer)
	}
	switch {
	case err != nil:
		return fmt.Errorf("it is missing, and the next checkpoint is broken: %w", err)
	case len(a.gaps) == 0 || a.gaps[0].First != seq:
		return errMissing
	case a.gaps[0].Prev != a.Head:
		return fmt.Errorf("a checkpoint has it as dropped, but %w", errUnlinked)
	case nextKept != nil && numberOf(nextKept) <= a.gaps[0].Last:
		return fmt.Errorf("it was dropped together with verdict %d, and yet the log has a record under that number", numberOf(nextKept))
	}
	a.Verdicts = a.gaps[0].Last
	a.Head = a.gaps[0].Head
	a.Dropped.add(a.gaps[0])
	a.gaps = a.gaps[1:]
	return nil
}
