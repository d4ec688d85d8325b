package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/robfig/cron/v3"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata/ofac"
	"github.com/clearwatch/clearwatch/metadata/registry"
)

// Metadata says where descriptors come from.
type Metadata struct {
	Dirs     []string
	Registry string        // a folder, an archive or its URL; empty if it is off
	Sync     cron.Schedule // nil if it is off
	// OFAC has the files of the OFAC list, as paths or URLs. It is empty if the list is off.
	OFAC []string

	KaiSign  KaiSign
	Auditors []common.Address
	Reverify cron.Schedule // nil if it is off
}

type metadataFile struct {
	Dirs, Auditors, OFAC     texts
	Registry, Sync, Reverify text
	KaiSign                  kaiSignFile
}

func (f metadataFile) metadata(chains chain.Networks) (Metadata, error) {
	dirs, dirsErr := f.descriptorDirs()
	registrySource, registryErr := source(f.Registry, "metadata.registry", registry.DefaultSource)
	sync, syncErr := schedule(f.Sync, "metadata.sync", "@daily")
	kaiSign, kaiSignErr := f.KaiSign.kaiSign(chains)
	trustedAuditors, auditorsErr := auditors(f.Auditors)
	reverify, reverifyErr := schedule(f.Reverify, "metadata.reverify", "@every 10m")
	ofacList, ofacErr := ofacSources(f.OFAC)
	if err := cmp.Or(ofacErr, dirsErr, registryErr, syncErr, kaiSignErr, auditorsErr, reverifyErr); err != nil {
		return Metadata{}, err
	}
	return Metadata{
		Dirs: dirs, Registry: registrySource, Sync: sync, OFAC: ofacList, KaiSign: kaiSign, Auditors: trustedAuditors, Reverify: reverify,
	}, nil
}

// descriptorDirs returns the folders that the file names, followed by the one that the environment names.
func (f metadataFile) descriptorDirs() ([]string, error) {
	var dirs []string
	for i, dir := range f.Dirs {
		if dir.value == "" {
			return nil, dir.errorf("metadata.dirs[%d]: it is empty", i)
		}
		dirs = append(dirs, dir.value)
	}
	fromEnv := strings.TrimSpace(os.Getenv("KAISIGN_METADATA_DIR"))
	if fromEnv == "" {
		return dirs, nil
	}
	absolute, err := filepath.Abs(fromEnv)
	if err != nil {
		return nil, fmt.Errorf("KAISIGN_METADATA_DIR: %w", err)
	}
	return append(dirs, absolute), nil
}

// resolvePaths makes relative paths start from the given absolute folder, and drops a folder that is named twice.
func (m *Metadata) resolvePaths(folder string) {
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(folder, path)
	}
	var dirs []string
	for _, dir := range m.Dirs {
		dir = absolute(dir)
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	m.Dirs = dirs
	sources := []*string{&m.Registry, &m.KaiSign.Descriptors, &m.KaiSign.Seed}
	for i := range m.OFAC {
		sources = append(sources, &m.OFAC[i])
	}
	for _, given := range sources {
		if path, ok := registry.LocalPath(*given); ok {
			*given = absolute(path)
		}
	}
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
	if !isURL(source, "http", "https") {
		return "", given.errorf("%s: it must be off, a path, or a URL that starts with http:// or https://", key)
	}
	return source, nil
}

// ofacSources takes on and true to mean published, since people will write them, and neither is likely to name a file.
func ofacSources(given texts) ([]string, error) {
	if len(given) == 1 && isOff(given[0]) {
		return nil, nil
	}
	var sources []string
	for _, item := range given {
		if slices.Contains([]string{"published", "on", "true"}, strings.ToLower(item.value)) {
			sources = append(sources, ofac.Published()...)
			continue
		}
		one, err := source(item, "metadata.ofac", "")
		if err != nil || one == "" {
			return nil, item.errorf("metadata.ofac: it must be off, published, or paths and URLs that start with http:// or https://")
		}
		sources = append(sources, one)
	}
	return sources, nil
}

func schedule(given text, key, fallback string) (cron.Schedule, error) {
	if isOff(given) {
		return nil, nil
	}
	spec := cmp.Or(given.value, fallback)
	if interval, ok := strings.CutPrefix(spec, "@every "); ok {
		// The cron library would round a shorter interval up without saying so.
		if every, err := time.ParseDuration(interval); err == nil && every < time.Second {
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
