package store

import (
	json "github.com/go-json-experiment/json/v1"
)

// cursorsBucket has small JSON records by name: cursors, and also dealings, purchases, hand-overs, daily quotas and alerts' tallies.
var cursorsBucket = []byte("cursors")

// Cursor reads how far a watcher or a feed has got. If there is none, into is left as it is.
func (s *Store) Cursor(name string, into any) error {
	return s.View(func(view View) error { return view.cursor(name, into) })
}

func (v View) cursor(name string, into any) error {
	if stored := v.bolt.Bucket(cursorsBucket).Get([]byte(name)); stored != nil {
		return json.Unmarshal(stored, into)
	}
	return nil
}

// SetCursor replaces a cursor.
func (tx Tx) SetCursor(name string, value any) error {
	return put(tx.bolt.Bucket(cursorsBucket), []byte(name), value)
}

// SetCursor commits a cursor on its own.
func (s *Store) SetCursor(name string, value any) error {
	return s.Update(func(tx Tx) error { return tx.SetCursor(name, value) })
}
