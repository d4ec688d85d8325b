package store

import (
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// This file lists what format 4 adds to format 3.

// format4Steps run in this order, which is part of the format.
var format4Steps = []migrationStep{
	overLog(Alerts, backfillStopped),
}

// backfillStopped files an alert by what its verdict says. The alert itself stays as it was signed, with no such field.
func backfillStopped(tx Tx, seq uint64, alert *verdict.Alert) error {
	isStopped := alert.Code == verdict.AlertWalletRefused
	var about verdict.Verdict
	// An alert that pauses a wallet, or says that a reorganisation has undone a verdict, names a verdict without being about its request.
	if json.Unmarshal(tx.Verdict(alert.VerdictID), &about) == nil && about.Has(string(alert.Code)) {
		isStopped = about.IsStop()
	}
	return Alerts.addTerms(tx.bolt, seq, alertTerms(verdict.AlertFilter{Stopped: &isStopped}))
}
