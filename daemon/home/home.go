// Package home is the folder that holds an installation: its identity key,
// tokens and store. One process at a time owns it.
package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/clearwatch/clearwatch/internal/newfile"
)

// Home is the folder's absolute path.
type Home string

// Open makes the folder if there is none. An empty dir means ~/.clearwatch.
func Open(dir string) (Home, error) {
	if dir == "" {
		userHome, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w: set CLEARWATCH_HOME", err)
		}
		dir = filepath.Join(userHome, ".clearwatch")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("open the home folder: %w", err)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("open the home folder: %w", err)
	}
	return Home(dir), nil
}

func (h Home) path(name string) string { return filepath.Join(string(h), name) }

// StorePath is where verdicts are kept.
func (h Home) StorePath() string { return h.path("clearwatch.db") }

// AgentsPath is where the named agents are kept.
func (h Home) AgentsPath() string { return h.path("agents.json") }

// NATSDir is where the public streams are kept. They can be rebuilt from the store.
func (h Home) NATSDir() string { return h.path("nats") }

// RegistryDir is where the copy of the descriptor registry is kept.
func (h Home) RegistryDir() string { return h.path("registry") }

// OFACPath is where the copy of the OFAC list is kept.
func (h Home) OFACPath() string { return h.path("ofac.json") }

// ConfigPath returns the home's config file, or "" if it has none.
func (h Home) ConfigPath() string {
	for _, name := range []string{"clearwatch.yaml", "clearwatch.yml"} {
		if exists(h.path(name)) {
			return h.path(name)
		}
	}
	return ""
}

// lastConfigFile holds the path of the config that the daemon last ran with.
const lastConfigFile = "last-config"

// RememberConfig records the daemon's config file. A command that takes over
// when the daemon stops must not do so with a laxer policy.
func (h Home) RememberConfig(path string) error { return h.write(lastConfigFile, []byte(path)) }

// RememberedConfig returns the file that the daemon last ran with, or "".
func (h Home) RememberedConfig() (string, error) {
	path, err := os.ReadFile(h.path(lastConfigFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(path), err
}

func (h Home) write(name string, content []byte) error {
	return newfile.Replace(h.path(name), newfile.WithContent(content))
}

// exists is also true if it cannot tell, so that a file that cannot be read is never taken for a missing one.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
