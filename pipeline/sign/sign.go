// Package sign is the last stage, and the single writer: it alone judges a job,
// links the verdict to the one before, signs it and commits it.
package sign

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/clearwatch/clearwatch/chain"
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
	Policy   *policy.Policy
	Chains   chain.Clients
	Version  string
	Log      *slog.Logger
}

// Signer is the sign stage.
type Signer struct {
	Options
	PolicyHash string
	entries    chan *entry
	stopped    chan struct{}
}

// entry is a verdict on its way into the store.
type entry struct {
	verdict *verdict.Verdict
	sealed  json.RawMessage
	isNew   bool
	done    chan error
}

// Start starts a Signer's writer.
func Start(options Options) (*Signer, error) {
	hash, err := proof.Hash(options.Policy)
	if err != nil {
		return nil, fmt.Errorf("hash the policy: %w", err)
	}
	s := &Signer{Options: options, PolicyHash: hash, entries: make(chan *entry, maxGroup), stopped: make(chan struct{})}
	go s.write()
	return s, nil
}

// Stop ends the writer. No call of Sign may be under way, or follow.
func (s *Signer) Stop() {
	close(s.entries)
	<-s.stopped
}

// Sign returns a job's verdict once it is on disk. For a job that already has a
// verdict, it returns that one.
func (s *Signer) Sign(job *pipeline.Job) (json.RawMessage, error) {
	e := &entry{verdict: s.judge(job), done: make(chan error, 1)}
	s.entries <- e
	if err := <-e.done; err != nil {
		return nil, fmt.Errorf("store the verdict: %w", err)
	}
	if v := e.verdict; e.isNew {
		s.Log.Info("verdict", "id", v.ID, "decision", v.Decision, "chain", v.ChainID, "summary", v.Summary)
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
				if err := s.append(tx, e); err != nil {
					return err
				}
			}
			return nil
		})
		for _, e := range group {
			e.done <- err
		}
	}
}

func (s *Signer) append(tx store.Tx, e *entry) (err error) {
	v := e.verdict
	if e.sealed = tx.Verdict(v.ID); e.sealed != nil {
		return nil
	}
	v.Seq, v.Prev = tx.Head()
	v.Seq++
	v.CreatedAt = time.Now().UTC().Truncate(time.Millisecond)
	v.ExpiresAt = v.CreatedAt.Add(lifetime)
	if e.sealed, err = s.Identity.Seal(v); err != nil {
		return err
	}
	e.isNew = true
	if err := tx.AddVerdict(v, e.sealed); err != nil || v.Decision == verdict.Safe || v.DryRun {
		return err
	}
	return tx.AddAlert(alertFor(v))
}
