package cli

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/watchers"
)

const (
	// minBackfill is how many blocks a watcher must be behind before that is logged. A fast chain is often a few blocks ahead.
	minBackfill         = 100
	backfillLogInterval = 10 * time.Second
)

// backfills holds, by chain id, the progress of each block watcher that is catching up.
type backfills map[uint64]backfill

type backfill struct {
	maxBehind uint64
	loggedAt  time.Time
}

func (b backfills) logProgress(log *slog.Logger, chains chain.Networks, statuses []watchers.Status, now time.Time) {
	for _, status := range statuses {
		if status.Name != watchers.Blocks || status.State != watchers.Watching {
			continue
		}
		previous, isUnderWay := b[status.ChainID]
		if !isUnderWay && status.Behind < minBackfill {
			continue
		}
		name := chains.ByID(status.ChainID).Name
		if status.Behind == 0 {
			delete(b, status.ChainID)
			log.Info("caught up with the chain", "chain", name)
			continue
		}
		if now.Sub(previous.loggedAt) < backfillLogInterval {
			continue
		}
		maxBehind := max(previous.maxBehind, status.Behind)
		b[status.ChainID] = backfill{maxBehind: maxBehind, loggedAt: now}
		percentDone := 100 * (maxBehind - status.Behind) / maxBehind
		log.Info("catching up on missed blocks", "chain", name, "behind", status.Behind, "done", fmt.Sprint(percentDone, "%"))
	}
}
