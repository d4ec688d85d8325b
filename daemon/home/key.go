package home

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

const (
	keyFile = "identity.key"
	// newKeyFile has the key of a home whose first start is not yet complete.
	newKeyFile = "identity.key.new"
)

// KeyPath is where the identity key is kept.
func (h Home) KeyPath() string { return h.path(keyFile) }

// IsNew reports whether the home has never had a store. The key takes its name only once
// its store is there, so a home that has the key and no store has lost it.
func (h Home) IsNew() bool {
	if exists(h.KeyPath()) {
		return false
	}
	isFirstStartUnfinished := exists(h.path(newKeyFile))
	return isFirstStartUnfinished || !exists(h.StorePath())
}

// Establish gives a new home its key, and has makeStore make that key's store unless it is there.
// A call that is cut short is finished by the next. Only the owner may call it.
func (h Home) Establish(makeStore func(ed25519.PrivateKey) error) error {
	if !exists(h.path(newKeyFile)) {
		if err := h.writeNewKey(); err != nil {
			return err
		}
	}
	key, err := readKey(h.path(newKeyFile))
	if err != nil {
		return err
	}
	if err := makeStore(key); err != nil {
		return err
	}
	return os.Rename(h.path(newKeyFile), h.KeyPath())
}

// Key returns the identity key.
func (h Home) Key() (ed25519.PrivateKey, error) {
	key, err := readKey(h.KeyPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing, and no other key can continue this home's verdicts: restore it, or use a new home",
			h.KeyPath())
	}
	return key, err
}

func readKey(path string) (ed25519.PrivateKey, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(content); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s is not an Ed25519 key in PEM form: restore it from a backup", path)
}

func (h Home) writeNewKey() error {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return h.write(newKeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}
