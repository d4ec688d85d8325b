package api

import (
	"errors"
	"net/http"
)

// BackupPath serves a backup of the store.
const BackupPath = "/v1/backup"

// ProceedPath takes the operator's word that requests may pass again after a restore.
const ProceedPath = "/v1/proceed"

// ErrNotCaughtUp refuses to proceed while the ledger may lack what was mined since the backup.
var ErrNotCaughtUp = errors.New("the watchers have not caught up")

func (s *Server) proceed(w http.ResponseWriter, _ *http.Request) {
	err := s.Proceed()
	switch {
	case errors.Is(err, ErrNotCaughtUp):
		writeError(w, http.StatusConflict, err)
	case err != nil:
		writeError(w, http.StatusInternalServerError, err)
	default:
		writeJSON(w, http.StatusOK, map[string]bool{"ok": true})
	}
}

// probe needs no token, so it says yes or no and nothing else.
func probe(passes func() bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		status := http.StatusOK
		if !passes() {
			status = http.StatusServiceUnavailable
		}
		writeJSON(w, status, map[string]bool{"ok": status == http.StatusOK})
	})
}

func (s *Server) backup(w http.ResponseWriter, _ *http.Request) {
	snapshot, err := s.Store.Snapshot()
	if err != nil {
		s.Log.Error("a backup failed", "err", err)
		writeError(w, http.StatusInternalServerError, err)
		return
	}
	defer snapshot.Close()
	w.Header().Set("Content-Type", "application/gzip")
	w.Header().Set("Cache-Control", "no-store")
	if err := snapshot.WriteBackup(w); err != nil {
		s.Log.Warn("a backup was cut short", "err", err)
		// Break the connection, so that no client takes the backup for whole.
		panic(http.ErrAbortHandler)
	}
}
