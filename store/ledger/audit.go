package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/clearwatch/clearwatch/verdict"
)

// CheckTotals adds up the reservations and what has left, and fails unless the running totals say the same.
// It reads only what still counts, so its cost does not grow with the log. The change set must be empty.
func (l *Ledger) CheckTotals() error {
	sums := map[string]total{}
	add := func(hold Hold, spent, reserved verdict.Amount) {
		key := totalKey(hold)
		sum := sums[key]
		sums[key] = total{Kind: hold.Kind, Party: hold.Party, Spent: sum.Spent.Plus(spent), Reserved: sum.Reserved.Plus(reserved)}
	}
	for key := range l.keys(reservationsTable) {
		var r Reservation
		l.get(key, &r)
		for _, hold := range r.Holds {
			add(hold, verdict.Amount{}, hold.Amount)
		}
	}
	for key := range l.keys(spentTable) {
		var hold Hold
		l.get(key, &hold)
		add(hold, hold.Amount, verdict.Amount{})
	}

	var found uint64
	for key := range l.keys(totalsTable) {
		found++
		var stored total
		l.get(key, &stored)
		sum := sums[key]
		delete(sums, key)
		isSameLine := stored.Kind == sum.Kind && stored.Party == sum.Party
		if !isSameLine || stored.Spent.Cmp(sum.Spent) != 0 || stored.Reserved.Cmp(sum.Reserved) != 0 {
			l.fail(fmt.Errorf("a total has %s spent and %s reserved, but its records add up to %s and %s",
				stored.Spent, stored.Reserved, sum.Spent, sum.Reserved))
		}
	}
	if written := l.bucket.Sequence(); written != 0 && written != found {
		l.fail(fmt.Errorf("it has %d totals, but %d were written", found, written))
	}
	for _, sum := range sums {
		if sum.Spent.Sign() != 0 || sum.Reserved.Sign() != 0 {
			l.fail(errors.New("a total is missing"))
		}
	}
	return l.Err()
}

// countTotals keeps the number of totals as the bucket's sequence, and is called before a change set is written.
// One flipped bit can hide the end of a page, and with it a total together with its records.
func (l *Ledger) countTotals() error {
	count := l.bucket.Sequence()
	if count == 0 { // Earlier versions did not count.
		for range (&Ledger{bucket: l.bucket}).keys(totalsTable) {
			count++
		}
	}
	for key, value := range l.changes {
		if !strings.HasPrefix(key, totalsTable) {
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

// Audit is CheckTotals, and also reads every other record.
func (l *Ledger) Audit() error {
	for _, table := range []string{authorisationsTable, budgetsTable, entriesTable, gapsTable, claimsTable} {
		for key := range l.keys(table) {
			l.get(key, new(json.RawMessage))
		}
	}
	return l.CheckTotals()
}
