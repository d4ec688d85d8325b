package store

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/verdict"
)

// ErrDropped reports a verdict that retention has dropped. It is also an ErrNotFound.
var ErrDropped = fmt.Errorf("%w: it was older than the config's retention allows, and has been dropped", ErrNotFound)

// WasDropped reports whether retention has dropped a verdict that was no dry run. Of a dry run, not even the id is kept.
func (v View) WasDropped(id string) bool {
	seq := Verdicts.seqOf(v.bolt, id)
	return seq != 0 && !Verdicts.exists(v.bolt, seq)
}

// whyMissing returns the error for an id under which no verdict is kept.
func (v View) whyMissing(id string) error {
	if v.WasDropped(id) {
		return ErrDropped
	}
	return v.hintAtRetention(id)
}

// hintAtRetention returns an ErrNotFound that says whether the verdict may have been dropped.
// It goes by the id's own text alone, so it does not show whether another wallet has such a verdict.
func (v View) hintAtRetention(id string) error {
	if first, _ := v.bolt.Bucket(checkpointsBucket).Cursor().First(); first == nil {
		return ErrNotFound
	}
	parsed, err := uuid.Parse(id)
	if err != nil || parsed.Version() != 7 {
		return fmt.Errorf("%w; if it was an old dry run, or older than the config's retention allows, it has been dropped", ErrNotFound)
	}
	askedAt := time.Unix(parsed.Time().UnixTime())
	if !v.hasGapAround(askedAt) {
		return ErrNotFound
	}
	date := askedAt.UTC().Format(time.DateOnly)
	return fmt.Errorf("%w; its id is of %s, and retention has dropped verdicts of that time", ErrNotFound, date)
}

// hasGapAround reports whether a verdict that was asked for at some time could lie in a gap.
func (v View) hasGapAround(askedAt time.Time) bool {
	keptBefore := storedAtOrBelow(Verdicts.records(v.bolt).Cursor(), Verdicts.firstAt(v.bolt, askedAt)-1)
	// A broken checkpoint is for an audit to report.
	gaps, _ := v.gapsFrom(keptBefore+1, string(v.bolt.Bucket(metaBucket).Get(signerKey)))
	for _, g := range gaps {
		// An id is made before its verdict is, though never by as much as a verdict's lifetime.
		if !askedAt.After(g.Until) {
			return g.From.Sub(askedAt) < verdict.Lifetime
		}
	}
	return false
}
