package store

import (
	"encoding/json"

	"github.com/clearwatch/clearwatch/verdict"
)

// Raise commits an alert on its own.
func (s *Store) Raise(alert verdict.Alert) error {
	return s.Update(func(tx Tx) error { return tx.AddAlert(alert) })
}

// AddAlert appends an alert, unless its id is there already.
func (tx Tx) AddAlert(alert verdict.Alert) error {
	if Alerts.find(tx.bolt, alert.ID) != nil {
		return nil
	}
	record, err := json.Marshal(alert)
	if err != nil {
		return err
	}
	terms := alertTerms(verdict.AlertFilter{Wallet: alert.Wallet, ChainID: alert.ChainID, Severity: alert.Severity, Code: alert.Code})
	return Alerts.append(tx.bolt, alert.ID, record, indexEntry{terms, alert.CreatedAt})
}

// Alerts returns a page of alerts, newest first.
func (s *Store) Alerts(f verdict.AlertFilter) (verdict.Page[json.RawMessage], error) {
	return s.page(Alerts, query{alertTerms(f), f.Since, f.Until, f.Paging})
}

// alertTerms is part of the file format.
func alertTerms(f verdict.AlertFilter) []string {
	terms := filterTerms(verdict.Filter{Wallet: f.Wallet, ChainID: f.ChainID})
	if f.Severity != "" {
		terms = append(terms, "severity:"+string(f.Severity))
	}
	if f.Code != "" {
		terms = append(terms, "code:"+f.Code)
	}
	return terms
}
