package store

import (
	"time"
)

// restorationKey is where the meta bucket keeps the Restoration.
var restorationKey = []byte("restoration")

// Restoration marks a store that came from a backup, and so lacks what was authorised after it.
// While it is there, no request passes without the operator.
type Restoration struct {
	At       time.Time `json:"at"`
	Verdicts uint64    `json:"verdicts"` // the seq of the backup's last verdict
}

// Restoration returns the mark, or nil.
func (v View) Restoration() (*Restoration, error) {
	return get[*Restoration](v.bolt.Bucket(metaBucket), restorationKey)
}

// Restoration returns the mark, or nil.
func (s *Store) Restoration() (restoration *Restoration, err error) {
	err = s.View(func(v View) (err error) {
		restoration, err = v.Restoration()
		return err
	})
	return restoration, err
}

// BeginRestoration sets the mark, and stops offering the backup's authorisations for use.
func (s *Store) BeginRestoration(now time.Time) error {
	return s.Update(func(tx Tx) error {
		book := tx.Ledger(now)
		book.MakeAllUnusable()
		if err := book.Apply(); err != nil {
			return err
		}
		seq, _ := tx.Head()
		return put(tx.bolt.Bucket(metaBucket), restorationKey, Restoration{At: now.UTC().Truncate(time.Second), Verdicts: seq})
	})
}

// EndRestoration removes the mark.
func (s *Store) EndRestoration() error {
	return s.Update(func(tx Tx) error { return tx.bolt.Bucket(metaBucket).Delete(restorationKey) })
}
