package daemon

import (
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/watchers/gate"
)

// newGate returns nil if a config has the gate off.
func (e *engine) newGate(cfg *config.Config) *gate.Gate {
	if !cfg.Gate {
		return nil
	}
	bundlers := chain.NewBundlers(e.config.Chains)
	return &gate.Gate{Service: e.server.Service, Chains: e.chains, Bundlers: bundlers, Log: e.log, Hold: cfg.GateHold}
}

// applyGate is for the daemon alone: a command that owns the home relays nothing.
func (e *engine) applyGate(cfg *config.Config) error {
	if e.status.Daemon {
		e.server.SetGate(e.newGate(cfg))
	}
	return nil
}
