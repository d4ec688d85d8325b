// Package home is the folder that holds an installation: its identity key,
// tokens and store. One process at a time owns it.
package home

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/clearwatch/clearwatch/internal/newfile"
)

// Home is the folder's absolute path.
type Home string

// Open makes the folder if there is none. An empty dir means ~/.clearwatch.
func Open(dir string) (Home, error) {
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w: set CLEARWATCH_HOME", err)
		}
		dir = filepath.Join(user, ".clearwatch")
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("open the home folder: %w", err)
	}
	return Home(dir), nil
}

func (h Home) path(name string) string { return filepath.Join(string(h), name) }

// StorePath is where verdicts are kept.
func (h Home) StorePath() string { return h.path("clearwatch.db") }

// KeyPath is where the identity key is kept.
func (h Home) KeyPath() string { return h.path(keyFile) }

// NATSDir is where the public streams are kept. They can be rebuilt from the store.
func (h Home) NATSDir() string { return h.path("nats") }

// RegistryDir is where the copy of the descriptor registry is kept.
func (h Home) RegistryDir() string { return h.path("registry") }

// ConfigPath returns the home's config file, or "" if it has none.
func (h Home) ConfigPath() string {
	for _, name := range []string{"clearwatch.yaml", "clearwatch.yml"} {
		if _, err := os.Lstat(h.path(name)); !errors.Is(err, fs.ErrNotExist) {
			return h.path(name)
		}
	}
	return ""
}

const configRecord, keyFile = "last-config", "identity.key"

// RememberConfig records the daemon's config file. A command that takes over
// when the daemon stops must not do so with a laxer policy.
func (h Home) RememberConfig(path string) error { return h.write(configRecord, []byte(path)) }

// RememberedConfig returns the file that the daemon last ran with, or "".
func (h Home) RememberedConfig() (string, error) {
	path, err := os.ReadFile(h.path(configRecord))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(path), err
}

// Role is whom a token belongs to.
type Role string

// The roles. Each has a token in the file <role>.token.
const (
	Agent      Role = "agent"
	Subscriber Role = "subscriber"
	Operator   Role = "operator"
)

const shortestToken = 16

// Token reads a role's token.
func (h Home) Token(role Role) (string, error) {
	path := h.path(string(role) + ".token")
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(content))
	if len(token) < shortestToken {
		return "", fmt.Errorf("%s is shorter than %d characters: delete it to get a new one", path, shortestToken)
	}
	return token, nil
}

// Tokens returns every role's token, and makes those that are missing. Only the
// owner may call it.
func (h Home) Tokens() (map[Role]string, error) {
	tokens, taken := map[Role]string{}, map[string]Role{}
	for _, role := range []Role{Agent, Subscriber, Operator} {
		token, err := h.Token(role)
		if errors.Is(err, fs.ErrNotExist) {
			token = rand.Text()
			err = h.write(string(role)+".token", []byte(token+"\n"))
		}
		if err != nil {
			return nil, err
		}
		if other, ok := taken[token]; ok {
			return nil, fmt.Errorf("%s.token and %s.token are the same: delete one to get a new one", other, role)
		}
		tokens[role], taken[token] = token, role
	}
	return tokens, nil
}

// Key returns the identity key, and makes it in a new home. Only the owner may call it.
func (h Home) Key() (ed25519.PrivateKey, error) {
	content, err := os.ReadFile(h.KeyPath())
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(h.StorePath()); err == nil {
			return nil, fmt.Errorf("%s is missing, and no other key can continue this home's verdicts: restore it, or use a new home", h.KeyPath())
		}
		return h.newKey(keyFile)
	}
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(content); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s is not an Ed25519 key in PEM form: restore it from a backup", h.KeyPath())
}

func (h Home) newKey(name string) (ed25519.PrivateKey, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return key, h.write(name, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func (h Home) write(name string, content []byte) error {
	return newfile.Replace(h.path(name), newfile.Holding(content))
}
