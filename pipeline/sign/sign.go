// Package sign is the last stage, and the single writer: it alone judges a job,
// links the verdict to the one before, signs it and commits it.
package sign

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/policy"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// commitGap lets verdicts that arrive together share one sync of the disk.
	// A lone verdict does not wait.
	commitGap = 2 * time.Millisecond
	maxGroup  = 256
)

// Options are what a Signer needs.
type Options struct {
	Store    *store.Store
	Identity *proof.Identity
	Policy   *policy.Current
	Clock    *clock.Clock
	Chains   chain.Clients
	Version  string
	Log      *slog.Logger
	Observe  func(*verdict.Verdict) // if set, is told of each new verdict once it is on disk
}

// Signer is the sign stage.
type Signer struct {
	Options
	entries chan *entry
	stopped chan struct{}
}

// entry is a verdict on its way into the store.
type entry struct {
	job     *pipeline.Job
	verdict *verdict.Verdict // nil if the job had one already
	sealed  json.RawMessage
	err     error
	crashed bool
	done    chan struct{}
}

// refusal is an error that concerns one job, and has written nothing.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Start starts a Signer's writer.
func Start(options Options) *Signer {
	s := &Signer{Options: options, entries: make(chan *entry, maxGroup), stopped: make(chan struct{})}
	go s.write()
	return s
}

// Stop ends the writer. No call of Sign may be under way, or follow.
func (s *Signer) Stop() {
	close(s.entries)
	<-s.stopped
}

// Sign returns a job's verdict once it is on disk. For a job that already has a
// verdict, it returns that one.
func (s *Signer) Sign(job *pipeline.Job) (json.RawMessage, error) {
	e := &entry{job: job, done: make(chan struct{})}
	s.entries <- e
	if <-e.done; e.err != nil {
		return nil, e.err
	}
	if v := e.verdict; v != nil {
		s.Log.Info("verdict", "id", v.ID, "decision", v.Decision, "chain", v.ChainID, "summary", v.Summary)
		if s.Observe != nil {
			s.Observe(v)
		}
	}
	return e.sealed, nil
}

func (s *Signer) write() {
	defer close(s.stopped)
	var lastCommit time.Time
	for first := range s.entries {
		time.Sleep(commitGap - time.Since(lastCommit))
		group := []*entry{first}
		for range min(len(s.entries), maxGroup-1) {
			group = append(group, <-s.entries)
		}
		lastCommit = time.Now()
		err := s.Store.Update(func(tx store.Tx) error {
			for _, e := range group {
				e.err = s.appendShielded(tx, e)
				if _, isRefusal := errors.AsType[refusal](e.err); e.err != nil && !isRefusal {
					return e.err
				}
			}
			return nil
		})
		for _, e := range group {
			if err != nil {
				e.err = fmt.Errorf("store the verdict: %w", err)
			}
			if e.crashed { // the others of its group may well be asked again
				e.err = fmt.Errorf("%w, so %w", e.err, pipeline.ErrUnjudgeable)
			}
			close(e.done)
		}
	}
}

// appendShielded keeps a crash after the rules from ending the daemon, which a watcher
// would then bring the same job at every start. It may have written, so its commit fails.
func (s *Signer) appendShielded(tx store.Tx, e *entry) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.Log.Error("storing a verdict crashed", "id", e.job.ID, "cause", cause, "stack", string(debug.Stack()))
			e.crashed, err = true, errors.New("an internal error stopped it")
		}
	}()
	return s.append(tx, e)
}
