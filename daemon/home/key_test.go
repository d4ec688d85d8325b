package home_test

import (
	"crypto/ed25519"
	"errors"
	"os"
	"testing"

	"github.com/clearwatch/clearwatch/daemon/home"
)

func TestAFirstStartThatIsCutShortIsNoLostStore(t *testing.T) {
	h := home.Home(t.TempDir())
	var first ed25519.PrivateKey
	killed := errors.New("killed")
	err := h.Establish(func(key ed25519.PrivateKey) error {
		first = key
		return errors.Join(os.WriteFile(h.StorePath(), []byte("a store"), 0o600), killed)
	})
	if !errors.Is(err, killed) || !h.IsNew() {
		t.Fatalf("after %v, IsNew = %t", err, h.IsNew())
	}
	if err := h.Establish(func(ed25519.PrivateKey) error { return nil }); err != nil {
		t.Fatal(err)
	}
	key, err := h.Key()
	if err != nil || !key.Equal(first) {
		t.Errorf("the key is not the store's: %v", err)
	}
	if err := os.Remove(h.StorePath()); err != nil {
		t.Fatal(err)
	}
	if h.IsNew() {
		t.Error("a home that has lost its store counts as new")
	}
}
