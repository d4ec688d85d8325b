package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/metadata/registry"
)

func TestMetadataDefaults(t *testing.T) {
	if m := parse(t, "").Metadata; m.Registry != registry.DefaultSource || m.Sync == nil {
		t.Errorf("got %+v", m)
	}
	for _, off := range []string{"off", `"OFF"`, "false"} {
		if m := parse(t, "metadata: {registry: "+off+", sync: "+off+"}").Metadata; m.Registry != "" || m.Sync != nil {
			t.Errorf("%s gives %+v", off, m)
		}
	}
}

func TestOFACSources(t *testing.T) {
	counts := map[string]int{"sync: off": 0, "ofac: off": 0, "ofac: published": 4, "ofac: true": 4, "ofac: [a.txt, b.txt]": 2}
	for given, want := range counts {
		if got := parse(t, "metadata: {"+given+"}").Metadata.OFAC; len(got) != want {
			t.Errorf("%s gives %v", given, got)
		}
	}
	for _, given := range []string{"", "[]", "[off, a.txt]", "ftp://127.0.0.1/a"} {
		if _, err := Parse([]byte("metadata: {ofac: " + given + " }")); err == nil || !strings.Contains(err.Error(), "ofac: it ") {
			t.Errorf("%q gives %v", given, err)
		}
	}
}

func TestAttestationSettings(t *testing.T) {
	const defaultRegistry = "0xf70D41afe5Ff76Ac3Bee86BCBda07450f3b590F0"
	const other = "0x00000000000000000000000000000000000000a1"
	m := parse(t, "").Metadata
	if m.KaiSign.ChainID != 11155111 || m.KaiSign.Address.Hex() != defaultRegistry || len(m.Auditors) != 1 || m.Reverify == nil {
		t.Errorf("by default: %+v", m)
	}
	for _, text := range []string{"metadata: {kaisign: off, auditors: []}", "chains: {base: {}}\nmetadata: {auditors: off}"} {
		if m := parse(t, text).Metadata; m.KaiSign.ChainID != 0 || len(m.Auditors) > 0 {
			t.Errorf("%q gives %+v", text, m)
		}
	}
	t.Setenv("KAISIGN_REGISTRY_ADDRESS", other)
	m = parse(t, "metadata: {kaisign: {chain: Base}}").Metadata
	if m.KaiSign.ChainID != 8453 || !strings.EqualFold(m.KaiSign.Address.Hex(), other) {
		t.Errorf("got %+v", m)
	}
}

func TestMetadataPaths(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("KAISIGN_METADATA_DIR", "/kaisign")
	path := filepath.Join(dir, "clearwatch.yaml")
	if err := os.WriteFile(path, []byte("metadata: {dirs: [./own, /shared, own/], registry: checkout.zip}"), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	m := config.Metadata
	wantDirs := []string{filepath.Join(dir, "own"), "/shared", "/kaisign"}
	if !slices.Equal(m.Dirs, wantDirs) || m.Registry != filepath.Join(dir, "checkout.zip") {
		t.Errorf("got %+v", m)
	}
}

func TestMetadataMistakes(t *testing.T) {
	for text, want := range map[string]string{
		`dirs: [""]`:                       "metadata.dirs[0]: it is empty",
		"registry:":                        "registry: it is empty",
		"registry: ftp://127.0.0.1/secret": "metadata.registry: it must be",
		"auditors:":                        "auditors: it is empty",
		"auditors: [0x12]":                 "metadata.auditors[0]",
		"kaisign: on":                      "metadata.kaisign: it must be off",
		"kaisign: {registry: x}":           `unknown key "registry"`,
		"kaisign: {chain: goerli}":         `metadata.kaisign.chain: "goerli" is not among`,
		"reverify: often":                  "metadata.reverify: it must be a schedule",
		"sync: daily":                      "metadata.sync: it must be a schedule",
		"sync: TZ=UTC":                     "metadata.sync: it must be a schedule",
		"sync: 0 0 30 2 *":                 "metadata.sync: it must be a schedule",
		`sync: "@every -1h"`:               "metadata.sync: it must be at least",
	} {
		_, err := Parse([]byte("metadata:\n  " + text))
		if err == nil || !strings.HasPrefix(err.Error(), "line 2: "+want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}
