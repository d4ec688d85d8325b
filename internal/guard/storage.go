package guard

import (
	"errors"
	"fmt"
	"time"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Storage limits what agents may add to the store, in bytes.
type Storage struct {
	// PerDay is the limit for each token. Zero means no limit.
	PerDay int64
	// MinFree is how much of the disk must stay free. Zero means the store's default.
	MinFree int64
}

// isOutOfStorage reports whether a job was refused for want of room. The operator has had an alert about that.
func isOutOfStorage(err error) bool {
	return errors.Is(err, store.ErrQuota) || errors.Is(err, store.ErrDiskLow)
}

// checkStorage spares the work on a request whose verdict could not be kept. The sign stage has the last word on the quota.
func (g *Service) checkStorage(j *job.Job) error {
	err := g.store.View(func(view store.View) error {
		if view.Verdict(j.ID) != nil {
			// A caller that lost an answer may still fetch it.
			return nil
		}
		if err := g.store.CheckSpace(g.storage.MinFree); err != nil {
			return err
		}
		if j.Source == verdict.ByGate {
			// The quota is not checked yet, because a transaction that a verdict covers needs no new one.
			return nil
		}
		return view.CheckQuota(j.Share.Caller, j.Quota, g.clock.Now())
	})
	if err != nil {
		return fmt.Errorf("%w: %w", pipeline.ErrUnavailable, err)
	}
	return nil
}

// alertQuota tells the operator once a day for each caller. Later refusals cost no commit.
func (g *Service) alertQuota(j *job.Job) {
	caller := j.Share.Caller
	event := fmt.Sprint("storage-limit ", caller, " ", g.clock.Now().UTC().Format(time.DateOnly))
	message := fmt.Sprintf("The token %s has stored its limit of %d MiB for today, so its requests are refused until 00:00 UTC.",
		verdict.Quote(caller), j.Quota>>20)
	remedy := "If they are honest, raise storage.per_day_mib in the config."
	if caller == addedName {
		message = fmt.Sprintf("The verdicts on addresses that agents added have taken %d MiB today, "+
			"so those are not judged until 00:00 UTC.", j.Quota>>20)
		remedy = "Remove a busy one with clearwatch delegations unwatch."
	}
	alert := verdict.NewAlert(event, verdict.AlertStorageLimit, verdict.Warning, j.Subject.ChainID, message)
	alert.Remedy = remedy
	alert.Agent = j.Agent
	g.raiseOnce(caller, alert)
}
