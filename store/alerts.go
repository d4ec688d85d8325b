package store

import (
	"errors"
	"strconv"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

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
	terms := alertTerms(verdict.AlertFilter{
		Wallet: alert.Wallet, ChainID: alert.ChainID, Severity: alert.Severity, Code: alert.Code, Agent: alert.Agent,
		Stopped: &alert.Stopped,
	})
	terms = append(terms, shortIDTerm(alert.ID))
	return Alerts.append(tx, alert.ID, record, indexEntry{terms: terms, at: alert.CreatedAt})
}

// HasAlert reports whether an alert with that id has been raised.
func (v View) HasAlert(id string) bool { return Alerts.ids(v.bolt).Get([]byte(id)) != nil }

func (tx Tx) seal(alert verdict.Alert) (json.RawMessage, error) {
	if tx.alertSigner == nil {
		return json.Marshal(alert)
	}
	return tx.alertSigner.SealAlert(alert)
}

// tally is how often the cause of an alert has come up, and what listings show of it.
// The log keeps the alert as it was first raised and delivered.
type tally struct {
	Block   uint64          `json:"block"` // the last block that was counted
	Count   int             `json:"count"`
	Current json.RawMessage `json:"current"` // the alert as it is now, signed again
}

func tallyKey(alertID string) string { return "alert " + alertID }

// CountAlert notes that a block had the cause of an alert so many times. The first block
// raises the alert, and later ones only add to its count. A block that comes again adds nothing.
func (tx Tx) CountAlert(alert verdict.Alert, block uint64, times int) error {
	var counted tally
	err := tx.cursor(tallyKey(alert.ID), &counted)
	if err != nil {
		return err
	}
	wasRaised := counted.Count > 0
	if wasRaised && block <= counted.Block {
		return nil
	}
	now := alert.CreatedAt
	if wasRaised {
		if err := json.Unmarshal(counted.Current, &alert); err != nil {
			return err
		}
	}
	counted.Block = block
	counted.Count += times
	if counted.Count > 1 {
		alert.Count = counted.Count
		alert.LastAt = now
	}
	counted.Current, err = tx.seal(alert)
	if err != nil {
		return err
	}
	return errors.Join(tx.AddAlert(alert), tx.SetCursor(tallyKey(alert.ID), counted))
}

// Alerts returns a page of alerts, newest first, each as it is now. If wallets are given, it has only those about one of them.
func (s *Store) Alerts(filter verdict.AlertFilter, among ...common.Address) (verdict.Page[json.RawMessage], error) {
	page, err := s.page(Alerts, alertQuery(filter, among))
	if err != nil {
		return page, err
	}
	return page, s.View(func(view View) error {
		for i, record := range page.Items {
			var alert struct{ ID string }
			if err := json.Unmarshal(record, &alert); err != nil {
				return err
			}
			counted := tally{Current: record}
			if err := view.cursor(tallyKey(alert.ID), &counted); err != nil {
				return err
			}
			page.Items[i] = counted.Current
		}
		return nil
	})
}

// CountAlerts returns how many alerts a filter selects. It stops counting at the filter's limit.
func (s *Store) CountAlerts(filter verdict.AlertFilter) (count int, err error) {
	err = s.View(func(view View) error {
		for range Alerts.search(view.bolt, alertQuery(filter, nil)) {
			count++
			if count == filter.Limit {
				break
			}
		}
		return nil
	})
	return count, err
}

func alertQuery(filter verdict.AlertFilter, among []common.Address) query {
	selected := query{terms: alertTerms(filter), among: among, since: filter.Since, until: filter.Until, Paging: filter.Paging}
	if filter.Open {
		selected.without = closedTerm
	}
	return selected
}

// alertTerms returns the search terms of a filter. Their spelling is part of the file format.
func alertTerms(filter verdict.AlertFilter) []string {
	terms := filterTerms(verdict.Filter{Wallet: filter.Wallet, ChainID: filter.ChainID, Agent: filter.Agent})
	if filter.Severity != "" {
		terms = append(terms, "severity:"+string(filter.Severity))
	}
	if filter.Code != "" {
		terms = append(terms, "code:"+string(filter.Code))
	}
	if filter.Stopped != nil {
		terms = append(terms, "stopped:"+strconv.FormatBool(*filter.Stopped))
	}
	return terms
}
