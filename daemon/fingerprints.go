package daemon

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/pipeline"
)

// fingerprintSource returns a function that gives this process's fingerprints as they are at the call.
// Two processes whose fingerprints match would judge a job alike.
func (e *engine) fingerprintSource() (func() pipeline.Fingerprints, error) {
	build, buildErr := buildID()
	chains, chainsErr := chainsFingerprint(e.config)
	attesters, attestersErr := attestersFingerprint(e.config.Metadata)
	if err := errors.Join(buildErr, chainsErr, attestersErr); err != nil {
		return nil, err
	}
	version := Version + " " + build
	return func() pipeline.Fingerprints {
		fingerprints := pipeline.Fingerprints{Version: version, Chains: chains, Policy: e.latestPolicy().Hash}
		// A worker that does not decode has no attester and no catalog.
		if e.attester != nil {
			fingerprints.Descriptors = attesters + e.catalog.Fingerprint()
			fingerprints.Expiry = e.attester.InvalidatedAt()
		}
		return fingerprints
	}, nil
}

// policyFingerprint is enough for a process that has no cluster: it can differ only from what it was before a reload.
func (e *engine) policyFingerprint() pipeline.Fingerprints {
	return pipeline.Fingerprints{Policy: e.latestPolicy().Hash}
}

// buildID returns the commit, which builds for several platforms share.
// For a program that was not built from a clean checkout, it returns the hash of the executable.
func buildID() (string, error) {
	settings := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			settings[setting.Key] = setting.Value
		}
	}
	if settings["vcs.modified"] == "false" {
		return settings["vcs.revision"], nil
	}
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	return fileFingerprint(program)
}

// chainsFingerprint leaves out only where nodes are and how chains are watched, so a new setting counts by default.
func chainsFingerprint(cfg *config.Config) (string, error) {
	networks := map[uint64]chain.Network{}
	for _, network := range cfg.Chains {
		shared := *network
		shared.Endpoints = nil
		shared.Bundler = ""
		shared.WS = ""
		shared.Feed = ""
		shared.SafeAPI = ""
		shared.Poll = 0
		shared.BlindAfter = 0
		networks[shared.ID] = shared
	}
	return fingerprint(networks, slices.Sorted(slices.Values(cfg.InUse)))
}

func attestersFingerprint(settings config.Metadata) (string, error) {
	var seed string
	if settings.KaiSign.Seed != "" {
		var err error
		seed, err = fileFingerprint(settings.KaiSign.Seed)
		if err != nil {
			return "", err
		}
	}
	auditors := slices.SortedFunc(slices.Values(settings.Auditors), common.Address.Cmp)
	return fingerprint(settings.KaiSign.ChainID, settings.KaiSign.Address, seed, auditors)
}

func fingerprint(values ...any) (string, error) {
	text, err := json.Marshal(values)
	return fmt.Sprintf("%.16x", sha256.Sum256(text)), err
}

func fileFingerprint(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%.16x", hash.Sum(nil)), err
}
