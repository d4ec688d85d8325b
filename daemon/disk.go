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
	diskGap = time.Second
	// diskCalmTime keeps a disk that hovers at the limit from raising an alert at each crossing.
	diskCalmTime = time.Minute
	// diskAlertKey keeps the open alert in the store, so that a restart neither repeats it nor forgets its end.
	diskAlertKey = "disk low"
)

// watchDisk tells the operator when requests are refused for lack of room, and when that has ended.
func (e *engine) watchDisk(ctx context.Context) {
	ticker := time.NewTicker(diskGap)
	defer ticker.Stop()
	var lowAt time.Time
	for {
		var err error
		shortage := e.store.CheckSpace(e.config.Storage.MinFree)
		if errors.Is(shortage, store.ErrDiskLow) {
			lowAt = e.clock.Now()
			message := fmt.Sprintf("Agents' requests are refused, because %v. Make room before the watchers run out of it too.", shortage)
			err = e.announceDisk(true, verdict.NewAlert(rand.Text(), verdict.AlertDiskLow, verdict.Critical, 0, message))
		} else if shortage == nil && e.clock.Now().Sub(lowAt) > diskCalmTime {
			message := "The guard's disk has room again, and requests are answered."
			err = e.announceDisk(false, verdict.NewAlert(rand.Text(), verdict.AlertDiskRecovered, verdict.Info, 0, message))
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

// announceDisk raises an alert unless the last one said the same.
func (e *engine) announceDisk(isLow bool, alert verdict.Alert) error {
	var wasLow bool
	if err := e.store.Cursor(diskAlertKey, &wasLow); err != nil || wasLow == isLow {
		return err
	}
	e.log.Warn(alert.Message)
	return e.store.Update(func(tx store.Tx) error {
		return errors.Join(tx.AddAlert(alert), tx.SetCursor(diskAlertKey, isLow))
	})
}
