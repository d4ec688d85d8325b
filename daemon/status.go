package daemon

import (
	"context"
	"errors"

	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/store"
)

// currentStatus asks no node, so it dials no chain that is not in use.
func (e *engine) currentStatus() (api.Status, error) {
	status := e.status
	policy := e.latestPolicy()
	status.Wallets = policy.Wallets
	status.Watched = policy.Watched
	status.PolicyHash = policy.Hash

	var verdictsErr, alertsErr, notifyErr, reverifyErr error
	status.Verdicts, verdictsErr = e.store.Len(store.Verdicts)
	status.Alerts, alertsErr = e.store.Len(store.Alerts)
	status.Notify, notifyErr = e.notifier.Statuses()
	status.Reverify, reverifyErr = e.verifier.Status()
	if err := errors.Join(verdictsErr, alertsErr, notifyErr, reverifyErr); err != nil {
		return status, err
	}
	restoration, err := e.store.Restoration()
	if err != nil {
		return status, err
	}
	status.Restored = restoration
	status.Paused, err = e.store.Pauses()
	if err != nil {
		return status, err
	}
	status.Watchers = e.health.Statuses()
	status.Metadata = e.catalog.Status()
	if e.ofac != nil {
		status.OFAC = new(e.ofac.Status())
	}
	for _, network := range e.config.Chains {
		status.Chains = append(status.Chains, e.chainStatus(network))
	}
	return status, nil
}

func (e *engine) chainStatus(network *chain.Network) api.ChainStatus {
	status := api.ChainStatus{Name: network.Name, ChainID: network.ID, State: api.ChainUnused}
	head, err := e.chains[network.ID].Health()
	if head != nil {
		status.State = api.ChainOK
		status.Block = uint64(head.Number)
	}
	if err != nil {
		status.State = api.ChainFailing
		status.Error = err.Error()
	}
	return status
}

func (e *engine) currentStatusJSON(ctx context.Context) (json.RawMessage, error) {
	status, err := e.currentStatus()
	if err != nil {
		return nil, err
	}
	return jsonv2.Marshal(status.Within(guard.ScopeOf(ctx)))
}
