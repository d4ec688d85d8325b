package daemon

import (
	"errors"
	"io"
	"log/slog"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/store"
)

// Backup writes a backup of a home that has no owner, or returns home.ErrTaken. It
// reads no config, which may rest on variables that only the service has.
func Backup(h home.Home, w io.Writer) error {
	snapshot, err := snapshotOf(h)
	if err != nil {
		return err
	}
	return errors.Join(snapshot.WriteBackup(w), snapshot.Close())
}

// snapshotOf owns the home only while it copies, since a daemon may be waiting to start.
func snapshotOf(h home.Home) (_ store.Snapshot, err error) {
	release, err := h.Own()
	if err != nil {
		return store.Snapshot{}, err
	}
	defer func() { err = errors.Join(err, release()) }()
	db, _, err := openStore(h, slog.Default())
	if err != nil {
		return store.Snapshot{}, err
	}
	snapshot, err := db.Snapshot()
	return snapshot, errors.Join(err, db.Close())
}
