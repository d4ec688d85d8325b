package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
)

// Restore gives a home, which has its identity key and no store, the store of a backup.
func Restore(ctx context.Context, h home.Home, backup io.Reader) (_ store.Audit, err error) {
	release, err := h.Own()
	if errors.Is(err, home.ErrTaken) {
		err = fmt.Errorf("%w: stop it, and any clearwatch mcp, or restore into a new home", err)
	}
	if err != nil {
		return store.Audit{}, err
	}
	defer func() { err = errors.Join(err, release()) }()

	if _, err := os.Stat(h.KeyPath()); err != nil { // or Key would make one
		return store.Audit{}, fmt.Errorf("%w: a backup holds no key, so first copy the original identity.key there", err)
	}
	key, err := h.Key()
	if err != nil {
		return store.Audit{}, err
	}
	// Its streams would go on offering verdicts that the restored log does not have.
	if exists(h.NATSDir()) && !exists(h.StorePath()) {
		return store.Audit{}, fmt.Errorf("%s holds the streams of the store that was here: move it away too, or restore into a new home", h.NATSDir())
	}
	audit, err := store.Restore(ctx, h.StorePath(), proof.NewIdentity(key).DID(), backup)
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%w, and may be newer than the backup: move it away, or restore into a new home", err)
	}
	return audit, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
