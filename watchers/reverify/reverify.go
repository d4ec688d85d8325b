// Package reverify looks again at the contracts and descriptors that recent verdicts,
// live allowances and the config rely on.
//
// A change gives one alert, and has the verdicts that are still open judged again.
// What could not be read is reported, and is never taken for a change.
package reverify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/robfig/cron/v3"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/schedule"
	"github.com/clearwatch/clearwatch/metadata/attest"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers"
)

const (
	// lastRunCursor names the cursor that holds the last Report.
	lastRunCursor = "reverify"
	retryDelay    = time.Minute
	maxProblems   = 10
)

// Verifier is safe for concurrent use.
type Verifier struct {
	Networks chain.Networks
	InUse    []uint64 // the chains on which an entry of the config that names none is looked at
	Chains   chain.Clients
	Policy   *policy.Current
	Store    *store.Store
	Catalog  *catalog.Catalog
	Attester *attest.Checker
	Health   *watchers.Health
	Recheck  func(context.Context, *verdict.Verdict) (json.RawMessage, error)
	Clock    *clock.Clock
	Log      *slog.Logger
	// Allowances lists the live allowances of the operator's wallets on a chain.
	Allowances func(context.Context, *chain.Network) (verdict.Allowances, error)

	running sync.Mutex
	changes atomic.Uint64
	next    atomic.Pointer[time.Time]
}

// Report is what one run found.
type Report struct {
	StartedAt   time.Time       `json:"startedAt"`
	Contracts   int             `json:"contracts"`
	Descriptors int             `json:"descriptors"`
	Alerts      []verdict.Alert `json:"alerts"`
	Superseded  int             `json:"superseded"` // the number of verdicts that were superseded
	Problems    []string        `json:"problems"`   // the first few things that could not be read
}

func (r *Report) addProblem(err error) {
	if err != nil && len(r.Problems) < maxProblems && !slices.Contains(r.Problems, err.Error()) {
		r.Problems = append(r.Problems, err.Error())
	}
}

// Status says when verification ran, and will run.
type Status struct {
	Last     time.Time `json:"last,omitzero"`
	Next     time.Time `json:"next,omitzero"`
	Problems []string  `json:"problems,omitempty"` // the problems of the last run
}

// Status says when verification ran, and will run. It reads no chain.
func (v *Verifier) Status() (Status, error) {
	var last Report
	err := v.Store.Cursor(lastRunCursor, &last)
	status := Status{Last: last.StartedAt, Problems: last.Problems}
	if next := v.next.Load(); next != nil {
		status.Next = *next
	}
	return status, err
}

// Changes counts the changes found so far, for those who judge something again and again.
func (v *Verifier) Changes() uint64 { return v.changes.Load() }

// Run verifies on a schedule until ctx ends.
func (v *Verifier) Run(ctx context.Context, when cron.Schedule) {
	status, err := v.Status()
	if err != nil || len(status.Problems) > 0 {
		status.Last = time.Time{}
	}
	schedule.Job{
		Schedule: when,
		Last:     status.Last,
		Planned:  func(next time.Time) { v.next.Store(&next) },
		Do: func(ctx context.Context) time.Duration {
			report, err := v.Once(ctx)
			report.addProblem(err)
			if len(report.Problems) == 0 || ctx.Err() != nil {
				return 0
			}
			v.Log.Warn("not everything could be verified again", "err", report.Problems[0])
			return retryDelay
		},
	}.Run(ctx)
}

// Once verifies everything now, after any run that is under way.
func (v *Verifier) Once(ctx context.Context) (Report, error) {
	v.running.Lock()
	defer v.running.Unlock()
	report := Report{StartedAt: time.Now().UTC().Truncate(time.Millisecond), Alerts: []verdict.Alert{}, Problems: []string{}}
	v.Expire()
	for _, network := range v.Networks {
		client := v.Chains[network.ID]
		var failure error
		crash := v.Health.Shield(network, watchers.Attestations, func() {
			failure = errors.Join(v.verifyChain(ctx, client, &report), v.settle(ctx, network.ID, &report))
		})
		if err := cmp.Or(crash, failure); err != nil {
			report.addProblem(fmt.Errorf("%s: %w", network.Name, err))
		}
	}
	if err := ctx.Err(); err != nil {
		return report, err
	}
	return report, v.Store.SetCursor(lastRunCursor, Report{StartedAt: report.StartedAt, Problems: report.Problems})
}

// Expire has descriptors and attestations read again when they are next needed.
func (v *Verifier) Expire() {
	v.Catalog.Refresh()
	v.Attester.Invalidate()
}
