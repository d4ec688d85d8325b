package daemon

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/pipeline"
)

// basis returns what tells whether another process would judge as this one does.
func (e *engine) basis() (func() pipeline.Basis, error) {
	build, buildErr := buildID()
	chains, chainsErr := chainsFingerprint(e.config)
	attesters, attestersErr := attestersFingerprint(e.config.Metadata)
	version := Version + " " + build
	return func() pipeline.Basis {
		b := pipeline.Basis{Version: version, Chains: chains, Policy: e.policy.Load().Hash}
		if e.attester != nil { // a worker that does not decode has none
			b.Descriptors, b.Expiry = attesters+e.catalog.Fingerprint(), e.attester.Expiry()
		}
		return b
	}, errors.Join(buildErr, chainsErr, attestersErr)
}

// buildID is the commit, which builds for several platforms share. Failing that, it is the very program.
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
		n := *network
		n.Endpoints, n.WS, n.Feed, n.SafeAPI, n.Poll, n.BlindAfter = nil, "", "", "", 0, 0
		networks[n.ID] = n
	}
	return fingerprint(networks, slices.Sorted(slices.Values(cfg.InUse)))
}

func attestersFingerprint(m config.Metadata) (seed string, err error) {
	if m.KaiSign.Seed != "" {
		if seed, err = fileFingerprint(m.KaiSign.Seed); err != nil {
			return "", err
		}
	}
	return fingerprint(m.KaiSign.ChainID, m.KaiSign.Address, seed, slices.SortedFunc(slices.Values(m.Auditors), common.Address.Cmp))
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
