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
	terms := append(filterTerms(verdict.Filter{Wallet: alert.Wallet, ChainID: alert.ChainID}),
		"severity:"+string(alert.Severity), "code:"+alert.Code)
	return Alerts.append(tx.bolt, alert.ID, record, indexEntry{terms, alert.CreatedAt})
}

// Alerts returns a page of alerts, newest first.
func (s *Store) Alerts(paging verdict.Paging) (verdict.Page[json.RawMessage], error) {
	return s.page(Alerts, query{Paging: paging})
}
