package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	diskCheckInterval = time.Second
	// diskRecoveryDelay keeps a disk that hovers at the limit from raising an alert at each crossing.
	diskRecoveryDelay = time.Minute
	// diskAlertKey keeps the open alert in the store, so that a restart neither repeats it nor forgets its end.
	diskAlertKey = "disk low"
)

// watchDisk tells the operator when requests are refused for lack of room, and when that has ended.
func (e *engine) watchDisk(ctx context.Context) {
	ticker := time.NewTicker(diskCheckInterval)
	defer ticker.Stop()
	var lastLowAt time.Time
	for {
		var err error
		spaceErr := e.store.CheckSpace(e.config.Storage.MinFree)
		if errors.Is(spaceErr, store.ErrDiskLow) {
			lastLowAt = e.clock.Now()
			err = e.announceDisk(true, diskLowAlert(spaceErr))
		} else if spaceErr == nil && e.clock.Now().Sub(lastLowAt) > diskRecoveryDelay {
			err = e.announceDisk(false, diskRecoveredAlert())
		}
		if err != nil {
			e.log.Error("an alert could not be stored", "err", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func diskLowAlert(cause error) verdict.Alert {
	message := fmt.Sprintf("Agents' requests are refused, because %v. Make room before the watchers run out of it too.", cause)
	return verdict.NewAlert(rand.Text(), verdict.AlertDiskLow, verdict.Critical, 0, message)
}

func diskRecoveredAlert() verdict.Alert {
	message := "The guard's disk has room again, and requests are answered."
	return verdict.NewAlert(rand.Text(), verdict.AlertDiskRecovered, verdict.Info, 0, message)
}

// announceDisk raises an alert unless the last one said the same.
func (e *engine) announceDisk(isLow bool, alert verdict.Alert) error {
	var wasLow bool
	if err := e.store.Cursor(diskAlertKey, &wasLow); err != nil {
		return err
	}
	if wasLow == isLow {
		return nil
	}
	e.log.Warn(alert.Message)
	return e.store.Update(func(tx store.Tx) error {
		// An earlier alert of a low disk has ended in either case.
		resolveErr := tx.ResolveNewestAlert(verdict.AlertDiskLow, alert.CreatedAt)
		return errors.Join(resolveErr, tx.AddAlert(alert), tx.SetCursor(diskAlertKey, isLow))
	})
}
