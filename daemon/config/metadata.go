package config

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/clearwatch/clearwatch/metadata/registry"
)

// Metadata says where descriptors come from.
type Metadata struct {
	Dirs     []string
	Registry string        // a folder, an archive or its URL; empty if it is off
	Sync     cron.Schedule // nil if it is off
}

type metadataFile struct {
	Dirs, Auditors           texts
	Registry, Sync, Reverify text
	KaiSign                  struct{ Chain, Address text }
}

func (f metadataFile) metadata() (m Metadata, err error) {
	for i, dir := range f.Dirs {
		if dir.value == "" {
			return m, dir.errorf("metadata.dirs[%d]: it is empty", i)
		}
		m.Dirs = append(m.Dirs, dir.value)
	}
	if dir := strings.TrimSpace(os.Getenv("KAISIGN_METADATA_DIR")); dir != "" {
		if dir, err = filepath.Abs(dir); err != nil {
			return m, fmt.Errorf("KAISIGN_METADATA_DIR: %w", err)
		}
		m.Dirs = append(m.Dirs, dir)
	}
	if m.Registry, err = registrySource(f.Registry); err != nil {
		return m, err
	}
	m.Sync, err = schedule(f.Sync, "metadata.sync", "@daily")
	return m, err
}

// resolve takes relative paths to start from the config file's folder, and
// drops a folder that is named twice.
func (m *Metadata) resolve(folder string) (err error) {
	if folder, err = filepath.Abs(folder); err != nil {
		return err
	}
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(folder, path)
	}
	var dirs []string
	for _, dir := range m.Dirs {
		if dir = absolute(dir); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	m.Dirs = dirs
	if path, ok := registry.LocalPath(m.Registry); ok {
		m.Registry = absolute(path)
	}
	return nil
}

// isOff allows for tools that rewrite an unquoted off as false.
func isOff(given text) bool {
	return strings.EqualFold(given.value, "off") || strings.EqualFold(given.value, "false")
}

func registrySource(given text) (string, error) {
	if isOff(given) {
		return "", nil
	}
	source := cmp.Or(given.value, registry.DefaultSource)
	if path, ok := registry.LocalPath(source); ok {
		return path, nil
	}
	if u, err := url.Parse(source); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", given.errorf("metadata.registry: it must be off, a path, or a URL that starts with http:// or https://")
	}
	return source, nil
}

func schedule(given text, key, fallback string) (cron.Schedule, error) {
	if isOff(given) {
		return nil, nil
	}
	spec := cmp.Or(given.value, fallback)
	if interval, ok := strings.CutPrefix(spec, "@every "); ok {
		if every, err := time.ParseDuration(interval); err == nil && every < time.Second { // cron would round it up
			return nil, given.errorf("%s: it must be at least a second apart", key)
		}
	}
	// The parser panics on a time zone with nothing after it.
	if strings.HasPrefix(spec, "@") || strings.Contains(spec, " ") {
		if parsed, err := cron.ParseStandard(spec); err == nil && !parsed.Next(time.Now()).IsZero() {
			return parsed, nil
		}
	}
	return nil, given.errorf(`%s: it must be a schedule such as "@daily", "@every 6h" or "30 4 * * *", or off`, key)
}
