package home

import (
	"os"
	"path/filepath"
	"time"
)

// NextStorePath is where a store is made ready that is to take the place of a lost one.
func (h Home) NextStorePath() string { return h.path("clearwatch.db.next") }

// ReplaceStore puts the next store in place. What is left of the old one moves to a new folder of the home, and
// so do its streams, which would go on offering verdicts that the next store lacks. It returns that folder,
// or "" if nothing was left. Only the owner may call it.
func (h Home) ReplaceStore() (remains string, err error) {
	for _, path := range []string{h.NATSDir(), h.StorePath()} {
		if !exists(path) {
			continue
		}
		if remains == "" {
			remains, err = os.MkdirTemp(string(h), "lost-"+time.Now().Format(time.DateOnly)+"-")
			if err != nil {
				return "", err
			}
		}
		if err := os.Rename(path, filepath.Join(remains, filepath.Base(path))); err != nil {
			return "", err
		}
	}
	return remains, os.Rename(h.NextStorePath(), h.StorePath())
}
