package store

import (
	"encoding/json"
	"errors"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// SignAlertsWith has every alert that is stored from now on signed. Call it before the store is shared.
func (s *Store) SignAlertsWith(identity *proof.Identity) { s.alertSigner = identity }

// Raise commits an alert on its own.
func (s *Store) Raise(alert verdict.Alert) error {
	return s.Update(func(tx Tx) error { return tx.AddAlert(alert) })
}

// AddAlert appends an alert, unless its id is there already.
func (tx Tx) AddAlert(alert verdict.Alert) error {
	if tx.HasAlert(alert.ID) {
		return nil
	}
	record, err := tx.seal(alert)
	if err != nil {
		return err
	}
	terms := alertTerms(verdict.AlertFilter{Wallet: alert.Wallet, ChainID: alert.ChainID, Severity: alert.Severity, Code: alert.Code})
	return Alerts.append(tx.bolt, alert.ID, record, indexEntry{terms, alert.CreatedAt})
}

// HasAlert reports whether an alert with that id has been raised.
func (v View) HasAlert(id string) bool { return Alerts.ids(v.bolt).Get([]byte(id)) != nil }

func (tx Tx) seal(alert verdict.Alert) (json.RawMessage, error) {
	if tx.alertSigner == nil {
		return json.Marshal(alert)
	}
	return tx.alertSigner.SealAlert(alert)
}

// tally is how often the cause of an alert has come up. The log keeps the alert as it was first raised and delivered.
type tally struct {
	Block   uint64          `json:"block"` // the last that was counted
	Count   int             `json:"count"`
	Current json.RawMessage `json:"current"` // the alert with its count, signed again
}

func tallyKey(alertID string) string { return "alert " + alertID }

// CountAlert notes that a block had the cause of an alert so many times. The first block
// raises the alert, and later ones only add to its count. A block that comes again adds nothing.
func (tx Tx) CountAlert(alert verdict.Alert, block uint64, times int) error {
	var t tally
	err := tx.cursor(tallyKey(alert.ID), &t)
	if err != nil || t.Count > 0 && block <= t.Block {
		return err
	}
	now := alert.CreatedAt
	if t.Count > 0 {
		if err := json.Unmarshal(t.Current, &alert); err != nil {
			return err
		}
	}
	t.Block = block
	t.Count += times
	if t.Count > 1 {
		alert.Count, alert.LastAt = t.Count, now
	}
	t.Current, err = tx.seal(alert)
	if err != nil {
		return err
	}
	return errors.Join(tx.AddAlert(alert), tx.SetCursor(tallyKey(alert.ID), t))
}

// Alerts returns a page of alerts, newest first, each with its count as it is now.
func (s *Store) Alerts(f verdict.AlertFilter) (verdict.Page[json.RawMessage], error) {
	page, err := s.page(Alerts, query{alertTerms(f), f.Since, f.Until, f.Paging})
	if err != nil {
		return page, err
	}
	return page, s.View(func(view View) error {
		for i, record := range page.Items {
			var alert struct{ ID string }
			if err := json.Unmarshal(record, &alert); err != nil {
				return err
			}
			t := tally{Current: record}
			if err := view.cursor(tallyKey(alert.ID), &t); err != nil {
				return err
			}
			page.Items[i] = t.Current
		}
		return nil
	})
}

// alertTerms is part of the file format.
func alertTerms(f verdict.AlertFilter) []string {
	terms := filterTerms(verdict.Filter{Wallet: f.Wallet, ChainID: f.ChainID})
	if f.Severity != "" {
		terms = append(terms, "severity:"+string(f.Severity))
	}
	if f.Code != "" {
		terms = append(terms, "code:"+string(f.Code))
	}
	return terms
}
