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

	"github.com/ethereum/go-ethereum/common"
	"github.com/robfig/cron/v3"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata/registry"
)

// Metadata says where descriptors come from.
type Metadata struct {
	Dirs     []string
	Registry string        // a folder, an archive or its URL; empty if it is off
	Sync     cron.Schedule // nil if it is off

	KaiSign  KaiSign
	Auditors []common.Address
	Reverify cron.Schedule // nil if it is off
}

type metadataFile struct {
	Dirs, Auditors           texts
	Registry, Sync, Reverify text
	KaiSign                  kaiSignFile
}

func (f metadataFile) metadata(chains chain.Networks) (m Metadata, err error) {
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
	var errs [5]error
	m.Registry, errs[0] = source(f.Registry, "metadata.registry", registry.DefaultSource)
	m.Sync, errs[1] = schedule(f.Sync, "metadata.sync", "@daily")
	m.KaiSign, errs[2] = f.KaiSign.kaiSign(chains)
	m.Auditors, errs[3] = auditors(f.Auditors)
	m.Reverify, errs[4] = schedule(f.Reverify, "metadata.reverify", "@every 10m")
	return m, cmp.Or(errs[:]...)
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
	for _, given := range []*string{&m.Registry, &m.KaiSign.Descriptors, &m.KaiSign.Seed} {
		if path, ok := registry.LocalPath(*given); ok {
			*given = absolute(path)
		}
	}
	return nil
}

// isOff allows for tools that rewrite an unquoted off as false.
func isOff(given text) bool {
	return strings.EqualFold(given.value, "off") || strings.EqualFold(given.value, "false")
}

func source(given text, key, fallback string) (string, error) {
	if isOff(given) {
		return "", nil
	}
	source := cmp.Or(given.value, fallback)
	if path, ok := registry.LocalPath(source); ok {
		return path, nil
	}
	if u, err := url.Parse(source); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", given.errorf("%s: it must be off, a path, or a URL that starts with http:// or https://", key)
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
