package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/fair"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// operatorName is the name of the operator's token. No limit on storage applies to it.
const operatorName = "operator"

// addedName stands for the addresses that agents have had watched. An agent could name a busy one, so they share a quota.
const addedName = "watcher of added addresses"

// Storage limits what agents may add to the store, in bytes.
type Storage struct {
	PerDay  int64 // for each token; zero for no limit
	MinFree int64 // on the disk; zero for the store's default
}

type nameKey struct{}

// WithName says whose token came with a request. A request with no name comes from the operator's console.
func WithName(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, nameKey{}, name)
}

func (g *Service) shareOf(ctx context.Context, j *job.Job) fair.Share {
	share := fair.Share{Caller: operatorName}
	name, isNamed := ctx.Value(nameKey{}).(string)
	if !j.Source.Asks() {
		share.Caller = "watcher " + string(j.Source)
	} else if isNamed {
		share.Caller = name
	}
	wallet := j.Wallet()
	if j.Sent != nil && !j.Source.Asks() && g.Policy().OnlyWatches(j.Subject.ChainID, *wallet) {
		share.Caller = addedName
	}
	if wallet != nil && g.Policy().Wallets.Has(j.Subject.ChainID, *wallet) {
		share.Wallet = *wallet
	}
	return share
}

// submit runs a job on its caller's share, and holds an agent's job to the limits on storage.
func (g *Service) submit(ctx context.Context, j *job.Job) (json.RawMessage, error) {
	j.Share = g.shareOf(ctx, j)
	isAgents := j.Source.Asks() && j.Share.Caller != operatorName || j.Share.Caller == addedName
	if !isAgents {
		return g.pipeline.Judge(ctx, j)
	}
	j.Quota = g.storage.PerDay
	var sealed json.RawMessage
	err := g.checkStorage(j)
	if err == nil {
		sealed, err = g.pipeline.Judge(ctx, j)
	}
	if errors.Is(err, store.ErrQuota) {
		g.alertQuota(j)
	}
	return sealed, err
}

// isOutOfStorage reports whether a job was refused for want of room. The operator has had an alert about that.
func isOutOfStorage(err error) bool {
	return errors.Is(err, store.ErrQuota) || errors.Is(err, store.ErrDiskLow)
}

// checkStorage spares the work on a request whose verdict could not be kept. The sign stage has the last word on the quota.
func (g *Service) checkStorage(j *job.Job) error {
	err := g.store.View(func(view store.View) error {
		if view.Verdict(j.ID) != nil {
			return nil // A caller that lost an answer may still fetch it.
		}
		if err := g.store.CheckSpace(g.storage.MinFree); err != nil {
			return err
		}
		if j.Source == verdict.ByGate {
			return nil // What a verdict covers needs no new one.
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
	last, _ := g.quotaAlerts.Swap(caller, event)
	if last == event {
		return
	}
	message := fmt.Sprintf("The token %s has stored its limit of %d MiB for today, so its requests are refused until 00:00 UTC. "+
		"If they are honest, raise storage.per_day_mib in the config.", verdict.Quote(caller), j.Quota>>20)
	if caller == addedName {
		message = fmt.Sprintf("The verdicts on addresses that agents added have taken %d MiB today, so those are not judged until 00:00 UTC. "+
			"Remove a busy one with clearwatch delegations unwatch.", j.Quota>>20)
	}
	err := g.store.Raise(verdict.NewAlert(event, verdict.AlertStorageLimit, verdict.Warning, j.Subject.ChainID, message))
	if err != nil {
		g.quotaAlerts.Delete(caller)
		g.pipeline.Log.Error("an alert could not be stored", "err", err)
	}
}
