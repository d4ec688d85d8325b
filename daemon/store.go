package daemon

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
)

// openStore is for the home's owner. It makes a store only in a home that has never had one.
func openStore(h home.Home, log *slog.Logger) (*store.Store, *proof.Identity, error) {
	if h.IsNew() {
		if err := createKeyAndStore(h); err != nil {
			return nil, nil, err
		}
	}
	identity, err := identityOf(h)
	if err != nil {
		return nil, nil, err
	}
	db, err := store.OpenExisting(h.StorePath(), identity.DID(), log)
	return db, identity, err
}

func createKeyAndStore(h home.Home) error {
	return h.Establish(func(key ed25519.PrivateKey) error {
		err := store.Create(h.StorePath(), proof.NewIdentity(key).DID())
		if errors.Is(err, fs.ErrExist) {
			// An earlier start made the store, and was then cut short.
			return nil
		}
		return err
	})
}

func identityOf(h home.Home) (*proof.Identity, error) {
	key, err := h.Key()
	if err != nil {
		return nil, err
	}
	return proof.NewIdentity(key), nil
}

// InspectStore checks a home's store without changing it, and returns the restoration that holds it, or nil.
// If a process has the store open, that process has checked it, and is asked.
func InspectStore(ctx context.Context, h home.Home) (*store.Restoration, error) {
	identity, err := identityOf(h)
	if err != nil {
		return nil, err
	}
	restoration, err := store.Inspect(h.StorePath(), identity.DID(), time.Millisecond)
	if !errors.Is(err, store.ErrInUse) {
		return restoration, err
	}
	status, err := OwnerStatus(ctx, h)
	if err != nil {
		return nil, err
	}
	return status.Restored, nil
}

// OwnerStatus asks the process that owns a home for its status, and never becomes the owner.
func OwnerStatus(ctx context.Context, h home.Home) (*api.Status, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, socketURL+"/v1/status", nil)
	if err != nil {
		return nil, err
	}
	token, err := h.Token(home.Operator)
	if err != nil {
		return nil, err
	}
	response, err := askOwner(h, token, request)
	if err != nil {
		return nil, fmt.Errorf("the process that has the store open does not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the process that has the store open answers %s", response.Status)
	}
	status := new(api.Status)
	return status, json.NewDecoder(response.Body).Decode(status)
}

// requireLostStore refuses to have a sound store replaced.
func requireLostStore(h home.Home, signer string) error {
	_, err := store.Inspect(h.StorePath(), signer, time.Second)
	if _, isLost := errors.AsType[*store.LostError](err); isLost {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w; to replace it, first move it away", err)
	}
	return fmt.Errorf("%s: %w, still opens, and may be newer than the backup; to replace it, first move it away",
		h.StorePath(), os.ErrExist)
}
