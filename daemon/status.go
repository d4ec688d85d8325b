package daemon

import (
	"encoding/json"
	"errors"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/store"
)

// report returns the status. It asks no node, so it dials no chain that is not in use.
func (e *engine) report() (api.Status, error) {
	status, policy := e.status, e.policy.Load()
	status.Wallets, status.Watched, status.PolicyHash = policy.Wallets, policy.Watched, policy.Hash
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
	status.Watchers = e.health.Statuses()
	status.Metadata = e.catalog.Status()
	for _, network := range e.config.Chains {
		chain := api.ChainStatus{Name: network.Name, ChainID: network.ID, State: "unused"}
		head, err := e.chains[network.ID].Health()
		if head != nil {
			chain.State, chain.Block = "ok", uint64(head.Number)
		}
		if err != nil {
			chain.State, chain.Error = "failing", err.Error()
		}
		status.Chains = append(status.Chains, chain)
	}
	return status, nil
}

func (e *engine) reportJSON() (json.RawMessage, error) {
	status, err := e.report()
	if err != nil {
		return nil, err
	}
	return jsonv2.Marshal(status)
}
