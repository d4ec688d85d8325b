package daemon

import (
	"fmt"
	"strings"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/watchers"
)

// proceed is the operator's word that requests may pass again after a restore.
// It is refused until the ledger has all that was mined since the backup.
func (e *engine) proceed() error {
	restoration, err := e.store.Restoration()
	if err != nil || restoration == nil {
		return err
	}
	if !e.status.Daemon {
		return fmt.Errorf("%w, as only the daemon watches: start clearwatch run, and try again", api.ErrNotCaughtUp)
	}
	if behind := e.chainsBehind(); len(behind) > 0 {
		return fmt.Errorf("%w on %s: see clearwatch status, and try again", api.ErrNotCaughtUp, strings.Join(behind, ", "))
	}
	if err := e.store.EndRestoration(); err != nil {
		return err
	}
	e.log.Info("the operator lets requests pass again after the restore")
	return nil
}

// chainsBehind names the chains whose block watcher has something to watch, and is not known to be at the head.
func (e *engine) chainsBehind() []string {
	caughtUp := map[uint64]bool{}
	for _, status := range e.health.Statuses() {
		if status.Name == watchers.Blocks {
			isAtHead := status.State == watchers.Watching && status.Behind == 0
			caughtUp[status.ChainID] = isAtHead || status.State == watchers.Off
		}
	}
	var names []string
	for _, network := range e.config.Chains {
		if !caughtUp[network.ID] {
			names = append(names, network.Name)
		}
	}
	return names
}
