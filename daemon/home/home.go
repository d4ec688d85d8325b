// Package home is the folder that holds an installation: its identity key,
// tokens and store. One process at a time owns it.
package home

import (
	"crypto/rand"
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

const configRecord = "last-config"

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

func (h Home) write(name string, content []byte) error {
	return newfile.Replace(h.path(name), newfile.Holding(content))
}
