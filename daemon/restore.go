package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/watchers"
)

// Replacement says what has taken the place of a lost store.
type Replacement struct {
	Signer   string
	Verdicts uint64
	Remains  string // the folder with what was left of the lost store, or ""
}

// Restore gives a home, whose store is missing or damaged, the store of a backup. All delegations
// are ended, and every request needs the operator until the restoration is ended too.
func Restore(ctx context.Context, h home.Home, backup io.Reader) (Replacement, error) {
	if _, err := os.Stat(h.KeyPath()); err != nil {
		return Replacement{}, fmt.Errorf("%w: a backup holds no key, so first copy the original identity.key there", err)
	}
	return replaceStore(h, func(path, signer string) (*store.Store, error) {
		if _, err := store.Restore(ctx, path, signer, backup); err != nil {
			return nil, err
		}
		s, err := store.OpenExisting(path, signer)
		if err != nil {
			return nil, err
		}
		if err := s.BeginRestoration(time.Now()); err != nil {
			return nil, errors.Join(err, s.Close())
		}
		return s, nil
	})
}

// Reset gives a home, whose store is missing or damaged, an empty one under the same key.
func Reset(h home.Home) (Replacement, error) {
	if h.IsNew() {
		return Replacement{}, fmt.Errorf("%s has never had a store, and gets one at its first start", h)
	}
	return replaceStore(h, store.Open)
}

// replaceStore puts the store that build makes in place only when it is complete, so no start finds one that is half ready.
func replaceStore(h home.Home, build func(path, signer string) (*store.Store, error)) (_ Replacement, err error) {
	release, err := h.Own()
	if errors.Is(err, home.ErrTaken) {
		return Replacement{}, fmt.Errorf("%w: stop it, and any clearwatch mcp, or use a new home", err)
	}
	if err != nil {
		return Replacement{}, err
	}
	defer func() { err = errors.Join(err, release()) }()

	identity, err := identityOf(h)
	if err != nil {
		return Replacement{}, err
	}
	if err := requireLostStore(h, identity.DID()); err != nil {
		return Replacement{}, err
	}
	if err := os.RemoveAll(h.NextStorePath()); err != nil {
		return Replacement{}, err
	}
	defer os.Remove(h.NextStorePath())
	next, err := build(h.NextStorePath(), identity.DID())
	if err != nil {
		return Replacement{}, err
	}
	verdicts, err := next.Len(store.Verdicts)
	if err := errors.Join(err, authority.EndAll(next), next.Close()); err != nil {
		return Replacement{}, err
	}
	remains, err := h.ReplaceStore()
	return Replacement{Signer: identity.DID(), Verdicts: verdicts, Remains: remains}, err
}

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
func (e *engine) chainsBehind() (names []string) {
	caughtUp := map[uint64]bool{}
	for _, status := range e.health.Statuses() {
		if status.Name == watchers.Blocks {
			caughtUp[status.ChainID] = status.State == watchers.Off || status.State == watchers.Watching && status.Behind == 0
		}
	}
	for _, network := range e.config.Chains {
		if !caughtUp[network.ID] {
			names = append(names, network.Name)
		}
	}
	return names
}
