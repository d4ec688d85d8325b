package store

import (
	"bytes"
	"log/slog"
	"maps"
	"math"
	"slices"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

// This file lists what format 4 adds to format 3.

// format4Buckets lists the buckets that format 4 adds. They exist before any step runs.
var format4Buckets = [][]byte{
	Verdicts.termsBucket(),
	Alerts.termsBucket(),
	dictionariesBucket,
	checkpointsBucket,
}

// format4Steps run in this order, which is part of the format.
var format4Steps = []migrationStep{
	overLog(Alerts, backfillStopped),
	overLog(Verdicts, compressVerdict),
	overLog(Alerts, func(tx Tx, seq uint64, _ *verdict.Alert) error { return Alerts.rewrite(tx, seq) }),
	{name: "spending", runPart: backfillPeriods},
}

// dryRunMark is all that format 4 needs to know of a verdict.
type dryRunMark struct {
	DryRun bool `json:"dryRun"`
}

func compressVerdict(tx Tx, seq uint64, v *dryRunMark) error {
	if v.DryRun {
		if err := Verdicts.terms(tx.bolt).add(seq, dryRunTerm); err != nil {
			return err
		}
	}
	return Verdicts.rewrite(tx, seq)
}

// rewrite stores a record as the present format would have.
func (l Log) rewrite(tx Tx, seq uint64) error {
	record, err := l.at(tx.View, seq)
	if err != nil {
		return err
	}
	// bbolt joins pages that have room only after a deletion.
	if err := l.records(tx.bolt).Delete(numberKey(seq)); err != nil {
		return err
	}
	return l.write(tx, seq, record)
}

// backfillStopped files an alert by what its verdict says. The alert itself stays as it was signed, with no such field.
func backfillStopped(tx Tx, seq uint64, alert *verdict.Alert) error {
	isStopped := alert.Code == verdict.AlertWalletRefused
	var about verdict.Verdict
	// An alert that pauses a wallet, or says that a reorganisation has undone a verdict, names a verdict without being about its request.
	if json.Unmarshal(tx.Verdict(alert.VerdictID), &about) == nil && about.Has(string(alert.Code)) {
		isStopped = about.IsStop()
	}
	return Alerts.terms(tx.bolt).add(seq, alertTerms(verdict.AlertFilter{Stopped: &isStopped})...)
}

// backfillPeriods adds the daily totals of each counterparty to those of their periods.
// It counts in days since 1970, and does each day whole.
func backfillPeriods(tx Tx, firstDay uint64, _ *slog.Logger) (done, total uint64, _ error) {
	table := []byte{partyTotalsTable}
	cursor := tx.spending().Cursor()
	last, _ := seekAtOrBefore(cursor, append(table, numberKey(math.MaxUint64)...))
	if !bytes.HasPrefix(last, table) {
		return 0, 0, nil
	}
	total = lineAt(last).Day + 1
	changes := map[string]Sums{}
	done = firstDay
	for read := 0; done < total && read < recordsPerPart; {
		next, _ := cursor.Seek(append(table, numberKey(done)...))
		day := lineAt(next).Day
		err := each(tx.spending(), append(table, numberKey(day)...), func(key []byte, sums Sums) {
			periodKey := string(lineAt(key).periodKey())
			changes[periodKey] = changes[periodKey].plus(sums)
			read++
		})
		if err != nil {
			return 0, 0, err
		}
		done = day + 1
	}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if err := tx.addToTotal([]byte(key), changes[key]); err != nil {
			return 0, 0, err
		}
	}
	return done, total, nil
}
