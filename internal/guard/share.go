package guard

import (
	"cmp"
	"context"
	"errors"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/pipeline/fair"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
)

// operatorName is the name of the operator's token. No limit on storage applies to it.
const operatorName = "operator"

// addedName stands for the addresses that agents have had watched. An agent could name a busy one, so they share a quota.
const addedName = "watcher of added addresses"

// shareOf returns the caller and the wallet whose share of the pipeline a job runs on.
func (g *Service) shareOf(ctx context.Context, j *job.Job) fair.Share {
	share := fair.Share{Caller: cmp.Or(ScopeOf(ctx).Agent, operatorName)}
	if !j.Source.CanAuthorise() {
		share.Caller = "watcher " + string(j.Source)
	}
	wallet := j.Wallet()
	if j.Sent != nil && !j.Source.CanAuthorise() && g.Policy().OnlyWatches(j.Subject.ChainID, *wallet) {
		share.Caller = addedName
	}
	// A denial must not queue behind the wallet's own requests, which may all be waiting for a node.
	if wallet != nil && !j.IsDenial() && g.Policy().HasWallet(j.Subject.ChainID, *wallet) {
		share.Wallet = *wallet
	}
	return share
}

// submit runs a job, and holds it to the wallets of its agent.
func (g *Service) submit(ctx context.Context, j *job.Job) (json.RawMessage, error) {
	scope, err := g.scopeOfJob(ctx, j)
	if err != nil {
		return nil, err
	}
	if err := g.holdToScope(j, scope); err != nil {
		return nil, err
	}
	sealed, err := g.runOnShare(ctx, j)
	if refusal, isRefused := errors.AsType[*job.ReachError](err); isRefused {
		return nil, g.refuseWallet(j, scope, refusal.Account)
	}
	return sealed, err
}

// runOnShare runs a job on its caller's share, and holds an agent's job to the limits on storage.
func (g *Service) runOnShare(ctx context.Context, j *job.Job) (json.RawMessage, error) {
	j.Share = g.shareOf(ctx, j)
	isAskedByAgent := j.Source.CanAuthorise() && j.Share.Caller != operatorName
	isForAddedAddress := j.Share.Caller == addedName
	if !isAskedByAgent && !isForAddedAddress {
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
