package sign

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/store"
)

const (
	// The gap between two commits lets verdicts share one sync of the disk. A lone verdict does not wait.
	minCommitGap = 2 * time.Millisecond
	maxCommitGap = 10 * time.Millisecond
	// gapPerRequest is about what the writer needs for a verdict, so a wider gap does not lower the rate of verdicts.
	gapPerRequest = 200 * time.Microsecond
	maxGroup      = 256
)

// commitGap is wider when many requests are under way. They wait for the cores or the node anyway, and larger groups cost less.
func commitGap(unanswered int) time.Duration {
	gap := time.Duration(unanswered) * gapPerRequest
	return min(max(gap, minCommitGap), maxCommitGap)
}

// write is the one goroutine that commits verdicts.
func (s *Signer) write() {
	defer close(s.stopped)
	var lastCommit time.Time
	for first := range s.entries {
		time.Sleep(commitGap(first.job.Unanswered) - time.Since(lastCommit))
		group := []*entry{first}
		for range min(len(s.entries), maxGroup-1) {
			group = append(group, <-s.entries)
		}
		lastCommit = time.Now()
		s.commit(group)
		for _, e := range group {
			close(e.done)
		}
	}
}

// errNothingToWrite rolls back a transaction in which every job was refused, which spares a sync of the disk.
var errNothingToWrite = errors.New("nothing to write")

// commit stores a group in one transaction. If a job fails while it is being applied,
// the transaction is rolled back, and the others are judged again without it.
func (s *Signer) commit(group []*entry) {
	for {
		var failed *entry
		err := s.Store.Update(func(tx store.Tx) (err error) {
			failed, err = s.judgeAndApply(tx, group)
			return err
		})
		if err == nil || errors.Is(err, errNothingToWrite) {
			return
		}
		// If no job is to blame, the disk has failed, which concerns them all.
		if failed == nil {
			for _, e := range group {
				e.err = fmt.Errorf("store the verdict: %w", err)
			}
			return
		}
		failed.err = fmt.Errorf("store the verdict: %w", err)
		group = slices.DeleteFunc(slices.Clone(group), func(e *entry) bool { return e == failed })
	}
}

// judgeAndApply returns the entry that failed while it was being applied, if one did.
func (s *Signer) judgeAndApply(tx store.Tx, group []*entry) (failed *entry, err error) {
	applied := 0
	for _, e := range group {
		var j *judgement
		e.err = s.shielded(e, func() (err error) {
			j, err = s.judge(tx.View, e)
			return err
		})
		if e.err == nil && j.verdict != nil {
			e.err = tx.CheckQuota(e.job.Share.Caller, e.job.Quota, s.Clock.Now())
		}
		if e.err != nil {
			continue
		}
		err := s.shielded(e, func() (err error) {
			e.sealed, err = s.apply(tx, j)
			if err != nil || j.verdict == nil || e.job.Quota == 0 {
				return err
			}
			return tx.ChargeQuota(e.job.Share.Caller, len(e.sealed), s.Clock.Now())
		})
		if err != nil {
			return e, err
		}
		e.verdict = j.verdict
		applied++
	}
	if applied == 0 {
		return nil, errNothingToWrite
	}
	return nil, nil
}

// shielded keeps one hostile job from ending the daemon, to which a watcher would bring the same job at every start.
func (s *Signer) shielded(e *entry, step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.Log.Error("signing crashed", "id", e.job.ID, "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("an internal error stopped it, so %w", pipeline.ErrUnjudgeable)
		}
	}()
	return step()
}
