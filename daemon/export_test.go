package daemon

import "github.com/nats-io/nats.go"

// StopNATS takes the bus from under a running daemon.
func (d *Daemon) StopNATS() { d.engine.bus.Stop() }

// Ready is what /readyz would say, also once the listener has closed.
func (d *Daemon) Ready() bool { return d.engine.server.Ready() }

// StagesConn is the daemon's own connection to the stages' account.
func (d *Daemon) StagesConn() *nats.Conn { return d.engine.bus.Stages }
