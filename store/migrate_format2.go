package store

import (
	"github.com/clearwatch/clearwatch/verdict"
)

// This file lists what format 3 adds to format 2. A store of format 1 is first brought to format 2, and then takes the same way.

// format3Buckets lists the buckets that format 3 adds. They exist before any step runs.
var format3Buckets = [][]byte{
	queueBucket,
	queuedBucket,
	spendingBucket,
}

// format3Steps fill in what format 3 derives from the older records. They run in this order, which is part of the format.
var format3Steps = []migrationStep{
	overLog(Verdicts, verdictBackfills),
	overLog(Alerts, alertBackfills),
}

// verdictBackfills are each called once for every verdict, oldest first. They share one pass, since decoding is most of its cost.
var verdictBackfills = []backfill[verdict.Verdict]{
	indexVerdict,
	queueReview,
}

// alertBackfills are each called once for every alert, oldest first.
var alertBackfills = []backfill[verdict.Alert]{
	indexAlert,
}

// indexVerdict touches the verdict, so that the commit files it under its state and its transactions' hashes.
func indexVerdict(tx Tx, seq uint64, v *verdict.Verdict) error {
	tx.touch(v.ID)
	return Verdicts.addTerms(tx.bolt, seq, format3Terms(v))
}

// queueReview plays the log back, so a review that is over a day old at the upgrade has lapsed.
func queueReview(tx Tx, _ uint64, v *verdict.Verdict) error {
	return tx.UpdateQueue(v, v.CreatedAt)
}

func indexAlert(tx Tx, seq uint64, alert *verdict.Alert) error {
	return Alerts.addTerms(tx.bolt, seq, []string{shortIDTerm(alert.ID)})
}
