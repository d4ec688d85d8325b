package store

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	json "github.com/go-json-experiment/json/v1"
)

const (
	// A part of a log ends at either of these limits, which bound the memory of one commit.
	recordsPerPart = 4096
	bytesPerPart   = 64 << 20

	progressInterval = 5 * time.Second
)

// migrationKey, in the meta bucket, has a migrationPlace until the last step is done.
var migrationKey = []byte("migration")

// migrationPlace is how far a migration has got. It is committed with each part, so after a kill no part is lost or done twice.
type migrationPlace struct {
	Step int    `json:"step"` // an index of the steps
	Done uint64 `json:"done"` // the number of that step's records that are done
}

// migrationStep is work that may be too large for one transaction.
type migrationStep struct {
	name string
	// runPart does the next part of the work. It returns how many records are done by then, and how many there are.
	runPart func(tx Tx, alreadyDone uint64, log *slog.Logger) (done, total uint64, err error)
}

// migrationSteps has the steps of every format, oldest first. A stored migrationPlace counts on this order.
var migrationSteps = slices.Concat(format3Steps, format4Steps)

// firstStepFrom returns the index of the first step that a store of some format needs.
func firstStepFrom(format int) int {
	if format < 3 {
		return 0
	}
	return len(format3Steps)
}

// backfill writes what the present format would have written along with a record.
type backfill[T any] func(tx Tx, seq uint64, record *T) error

// overLog makes a step that gives each record of a log to a backfill.
func overLog[T any](l Log, fill backfill[T]) migrationStep {
	runPart := func(tx Tx, seq uint64, log *slog.Logger) (done, total uint64, _ error) {
		total = l.records(tx.bolt).Sequence()
		last := min(seq+recordsPerPart, total)
		for size := 0; seq < last && size < bytesPerPart; {
			seq++
			stored := l.lookUp(tx.View, seq)
			size += len(stored)
			record := new(T)
			if err := json.Unmarshal(stored, record); err != nil {
				// The older release no longer opens the store, so one damaged record must not keep this one from starting.
				log.Warn("a damaged record is kept as it is, and is left out of the new indexes", "log", string(l), "seq", seq, "err", err)
				continue
			}
			if err := fill(tx, seq, record); err != nil {
				return 0, 0, fmt.Errorf("record %d: %w", seq, err)
			}
		}
		return seq, total, nil
	}
	return migrationStep{name: string(l), runPart: runPart}
}

// runMigrationSteps does what is left of some steps, which is nothing at most starts. The meta bucket has their place under placeKey.
func (s *Store) runMigrationSteps(steps []migrationStep, placeKey []byte, log *slog.Logger) error {
	var lastReport time.Time
	for {
		var place *migrationPlace
		err := s.View(func(view View) (err error) {
			place, err = get[*migrationPlace](view.bolt.Bucket(metaBucket), placeKey)
			return err
		})
		if err != nil || place == nil {
			return err
		}
		step := steps[place.Step]
		var done, total uint64
		err = s.Update(func(tx Tx) (err error) {
			done, total, err = step.runPart(tx, place.Done, log)
			if err != nil {
				return err
			}
			next := migrationPlace{Step: place.Step, Done: done}
			if done >= total {
				next = migrationPlace{Step: place.Step + 1}
			}
			if next.Step == len(steps) {
				return tx.bolt.Bucket(metaBucket).Delete(placeKey)
			}
			return put(tx.bolt.Bucket(metaBucket), placeKey, next)
		})
		if err != nil {
			return fmt.Errorf("migrate its %s to format %d, which the next start takes up again: %w", step.name, Format, err)
		}
		if done < total && time.Since(lastReport) >= progressInterval {
			lastReport = time.Now()
			// A command shows only warnings, and its user must learn why it takes so long.
			log.Warn("migrating the store; if this is stopped, the next start goes on from here",
				"step", step.name, "done", done, "of", total)
		}
	}
}
