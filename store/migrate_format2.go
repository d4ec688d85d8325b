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
	overLog(Verdicts, backfillVerdict),
	overLog(Alerts, backfillAlert),
}

// backfillVerdict indexes a verdict, and plays it back into the queue. So a review that is over a day old at the upgrade has lapsed.
func backfillVerdict(tx Tx, seq uint64, v *verdict.Verdict) error {
	// The commit then files it under its state and its transactions' hashes.
	tx.touch(v.ID)
	if err := Verdicts.terms(tx.bolt).add(seq, format3Terms(v)...); err != nil {
		return err
	}
	return tx.UpdateQueue(v, v.CreatedAt)
}

func backfillAlert(tx Tx, seq uint64, alert *verdict.Alert) error {
	return Alerts.terms(tx.bolt).add(seq, shortIDTerm(alert.ID))
}
