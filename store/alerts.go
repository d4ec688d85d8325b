package store

import (
	"encoding/json"

	"github.com/clearwatch/clearwatch/verdict"
)

// AddAlert appends an alert.
func (tx Tx) AddAlert(alert verdict.Alert) error {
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
