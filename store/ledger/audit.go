package ledger

import (
	"errors"
	"fmt"

	json "github.com/go-json-experiment/json/v1"
)

// Audit is CheckTotals, and also reads every other record.
func (l *Ledger) Audit() error {
	for key := range l.keys(authorisationsTable.key()) {
		l.get(key, new(Authorisation))
	}
	for key := range l.keys(budgetsTable.key()) {
		l.get(key, new(Description))
	}
	for _, other := range []table{journalTable, gapsTable, claimsTable, reviewsTable, pausesTable, witnessesTable, outstandingTable} {
		for key := range l.keys(other.key()) {
			l.get(key, new(json.RawMessage))
		}
	}
	return l.CheckTotals()
}

// CheckTotals adds up the reservations and what has left, and fails unless the running totals say the same.
// It reads only what still counts, so its cost does not grow with the log. The change set must be empty.
func (l *Ledger) CheckTotals() error {
	unmatched := l.recomputeTotals()
	var found uint64
	for key := range l.keys(totalsTable.key()) {
		found++
		var stored total
		l.get(key, &stored)
		l.noteDamage(compareTotals(stored, unmatched[key]))
		delete(unmatched, key)
	}
	written := l.bucket.Sequence()
	if written != 0 && written != found {
		l.noteDamage(fmt.Errorf("it has %d totals, but %d were written", found, written))
	}
	for _, computed := range unmatched {
		if !computed.isZero() {
			l.noteDamage(errors.New("a total is missing"))
		}
	}
	return l.Err()
}

// recomputeTotals returns what the totals should be, going by the reservations and the spent holds.
func (l *Ledger) recomputeTotals() map[Key]total {
	totals := map[Key]total{}
	add := func(hold Hold, change total) {
		key := totalKey(hold)
		line := totals[key]
		line.Kind = hold.Kind
		line.Party = hold.Party
		line.add(change)
		totals[key] = line
	}
	for key := range l.keys(reservationsTable.key()) {
		var r Reservation
		l.get(key, &r)
		for _, hold := range r.Holds {
			add(hold, reservedTotal(hold))
		}
	}
	for key := range l.keys(spentTable.key()) {
		var hold Hold
		l.get(key, &hold)
		add(hold, spentTotal(hold))
	}
	return totals
}

func compareTotals(stored, computed total) error {
	isSameLine := stored.Kind == computed.Kind && stored.Party == computed.Party
	hasSameAmounts := stored.Spent.Cmp(computed.Spent) == 0 && stored.Reserved.Cmp(computed.Reserved) == 0
	hasSameLoss := stored.SpentRecovered.Cmp(computed.SpentRecovered) == 0 && stored.ReservedRecovered.Cmp(computed.ReservedRecovered) == 0
	if isSameLine && hasSameAmounts && hasSameLoss {
		return nil
	}
	return fmt.Errorf("a total has %s spent and %s reserved, but its records add up to %s and %s",
		stored.Spent, stored.Reserved, computed.Spent, computed.Reserved)
}

// saveNumberOfTotals keeps the number of totals as the bucket's sequence, and is called before a change set is written.
// CheckTotals needs it because one flipped bit can hide the end of a page, and with it a total together with its records.
func (l *Ledger) saveNumberOfTotals() error {
	prefix := totalsTable.key()
	count := l.bucket.Sequence()
	if count == 0 {
		// Earlier releases kept no number, so zero may mean that the stored totals have yet to be counted.
		withoutChanges := &Ledger{bucket: l.bucket}
		for range withoutChanges.keys(prefix) {
			count++
		}
	}
	for key, value := range l.changes {
		if !key.hasPrefix(prefix) {
			continue
		}
		if l.bucket.Get([]byte(key)) != nil {
			count--
		}
		if value != nil {
			count++
		}
	}
	if count == l.bucket.Sequence() {
		return nil
	}
	return l.bucket.SetSequence(count)
}
