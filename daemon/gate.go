package daemon

import (
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/watchers/gate"
)

// openGate is for the daemon alone: a command that owns the home relays nothing.
func (e *engine) openGate() {
	if e.config.Gate {
		bundlers := chain.NewBundlers(e.config.Chains)
		e.server.Gate = &gate.Gate{Service: e.server.Service, Chains: e.chains, Bundlers: bundlers, Log: e.log, Hold: e.config.GateHold}
	}
}
