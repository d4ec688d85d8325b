package store

import (
	"cmp"
	"fmt"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// An alert is open until the operator acknowledges it, or its cause ends. The log keeps the bytes that were raised and
// delivered. Listings show a copy that is signed again, so its proof also vouches for when the alert was closed.

// closedTerm is the search term of an alert that is no longer open. Its spelling is part of the file format.
const closedTerm = "closed"

// Acknowledge notes that the operator has seen some alerts, and returns them as they are now listed.
// An alert keeps the time at which it was first acknowledged. If any id is unknown, nothing changes.
func (s *Store) Acknowledge(ids []string, now time.Time) (listed []json.RawMessage, err error) {
	err = s.Update(func(tx Tx) error {
		for _, id := range ids {
			current, err := tx.closeAlert(id, func(alert *verdict.Alert) { alert.AcknowledgedAt = cmp.Or(alert.AcknowledgedAt, now) })
			if err != nil {
				return err
			}
			listed = append(listed, current)
		}
		return nil
	})
	return listed, err
}

// ResolveAlert notes that the cause of an alert has ended. It does nothing if there is no such alert.
func (tx Tx) ResolveAlert(id string, now time.Time) error {
	if !tx.HasAlert(id) {
		return nil
	}
	_, err := tx.closeAlert(id, func(alert *verdict.Alert) { alert.ResolvedAt = cmp.Or(alert.ResolvedAt, now) })
	return err
}

// ResolveNewestAlert is ResolveAlert for the last alert with a code.
func (tx Tx) ResolveNewestAlert(code verdict.AlertCode, now time.Time) error {
	record := Alerts.newest(tx.View, alertTerms(verdict.AlertFilter{Code: code})[0])
	if record == nil {
		return nil
	}
	var alert verdict.Alert
	if err := json.Unmarshal(record, &alert); err != nil {
		return err
	}
	return tx.ResolveAlert(alert.ID, now)
}

// closeAlert changes the copy of an alert that listings show, and returns that.
func (tx Tx) closeAlert(id string, change func(*verdict.Alert)) (json.RawMessage, error) {
	shown := tally{Current: Alerts.find(tx.View, id)}
	if shown.Current == nil {
		return nil, fmt.Errorf("alert %s: %w", verdict.Quote(id), ErrNotFound)
	}
	var alert verdict.Alert
	if err := tx.cursor(tallyKey(id), &shown); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(shown.Current, &alert); err != nil {
		return nil, err
	}
	change(&alert)
	current, err := tx.seal(alert)
	if err != nil {
		return nil, err
	}
	shown.Current = current
	seq := numberOf(Alerts.ids(tx.bolt).Get([]byte(id)))
	return current, cmp.Or(tx.SetCursor(tallyKey(id), shown), Alerts.terms(tx.bolt).add(seq, closedTerm))
}
