package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/store"
)

// Replacement says what has taken the place of a lost store.
type Replacement struct {
	Signer      string
	Verdicts    uint64
	OldStoreDir string // the folder with what was left of the lost store, or ""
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
		restored, err := store.OpenExisting(path, signer, slog.Default())
		if err != nil {
			return nil, err
		}
		if err := restored.BeginRestoration(time.Now()); err != nil {
			return nil, errors.Join(err, restored.Close())
		}
		return restored, nil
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
	verdicts, countErr := next.Len(store.Verdicts)
	endErr := authority.EndAll(next)
	if err := errors.Join(countErr, endErr, next.Close()); err != nil {
		return Replacement{}, err
	}
	remains, err := h.ReplaceStore()
	return Replacement{Signer: identity.DID(), Verdicts: verdicts, OldStoreDir: remains}, err
}
