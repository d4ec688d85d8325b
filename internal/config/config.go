// Package config reads the operator's file and environment into checked settings.
//
// A mistake is an error that gives the line: a key that was silently ignored
// could be a protection that the operator believes in.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/clearwatch/clearwatch/daemon/bus"
	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
)

// Config is the settings, with defaults filled in.
type Config struct {
	Listen     string
	NATSListen string       // empty with a cluster
	Cluster    *bus.Cluster // nil for the embedded server
	Hosts      []string     // further names under which the HTTP listener may be reached
	RateLimit  float64      // requests a second, for each token
	Storage    guard.Storage
	Retention  store.Retention
	Chains     chain.Networks
	// InUse lists the chains that the file names, as opposed to those that are merely available.
	InUse    []uint64
	Policy   *policy.Policy
	Metadata Metadata
	Notify   []notify.Target
	Gate     bool
	// GateHold is how long the gate holds a transaction while the operator decides.
	GateHold time.Duration

	// Path is the absolute path of the config file. It is empty if there is no file.
	Path string
	// Written is what the file says, for telling whether another says the same.
	Written Written

	file *file
}

// file is the YAML document.
type file struct {
	Listen          text
	Hosts           texts
	NATS            natsFile
	RateLimit       *float64 `yaml:"rate_limit"`
	Storage         storageFile
	Retention       retentionFile
	Chains          map[string]chainFile
	Wallets         []walletFile
	Trusted         []trustedFile
	TrustedMessages []messageFile `yaml:"trusted_messages"`
	Blocked         texts
	Metadata        metadataFile
	Safes           []safeFile
	Policy          policyFile
	Notify          []targetFile
	Gate            gateFile
}

// Load reads the file at path. With an empty path it gives the defaults.
func Load(path string) (*Config, error) {
	if path == "" {
		return Parse(nil)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the config: %w", err)
	}
	config, err := Parse(content)
	if err != nil {
		return nil, fmt.Errorf("config %s: %w", path, err)
	}
	if err := config.resolvePaths(path); err != nil {
		return nil, fmt.Errorf("config %s: %w", path, err)
	}
	return config, nil
}

// resolvePaths makes relative paths start from the folder of the config file, so that they do not depend on the working directory.
func (c *Config) resolvePaths(configPath string) error {
	absolute, err := filepath.Abs(configPath)
	if err != nil {
		return err
	}
	c.Path = absolute
	folder := filepath.Dir(absolute)
	c.Metadata.resolvePaths(folder)
	if c.Cluster != nil {
		resolveClusterPaths(c.Cluster, folder)
	}
	return nil
}

// Parse reads a config document.
func Parse(saved []byte) (*Config, error) {
	content, err := request.Text(saved)
	if err != nil {
		return nil, err
	}
	var decoded file
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	decoder.KnownFields(true)
	if err := decoder.Decode(&decoded); err != nil && !errors.Is(err, io.EOF) {
		return nil, cmp.Or(findTypingMistake(content), reword(err))
	}
	if hasAnotherDocument(decoder) {
		return nil, errors.New("there is more after a line with ---, which would be ignored; remove that line")
	}
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil {
		return nil, reword(err)
	}
	if err := refuseBlank(&document); err != nil {
		return nil, err
	}

	config, err := decoded.config()
	if err != nil {
		return nil, withLine(err, &document)
	}
	return config, yaml.Unmarshal(content, &config.Written)
}

// hasAnotherDocument reports whether anything follows the document that was decoded. A closing --- alone is harmless.
func hasAnotherDocument(decoder *yaml.Decoder) bool {
	var next yaml.Node
	err := decoder.Decode(&next)
	if errors.Is(err, io.EOF) {
		return false
	}
	return err != nil || !isEmpty(next.Content[0])
}

func (f *file) config() (*Config, error) {
	config := &Config{Hosts: f.Hosts.values(), Gate: f.Gate.Enabled, file: f}
	var listenErr, natsErr, err error
	config.Listen, listenErr = listenAddress(f.Listen, "127.0.0.1:7730")
	config.NATSListen, config.Cluster, natsErr = f.NATS.settings()
	if err := errors.Join(listenErr, natsErr); err != nil {
		return nil, err
	}
	config.RateLimit, err = f.rateLimit()
	if err != nil {
		return nil, err
	}
	config.GateHold, err = f.Gate.hold()
	if err != nil {
		return nil, err
	}
	config.Storage, err = f.Storage.settings()
	if err != nil {
		return nil, err
	}
	config.Retention, err = f.Retention.settings()
	if err != nil {
		return nil, err
	}
	config.Chains, err = networks(f.Chains)
	if err != nil {
		return nil, err
	}
	config.Policy, err = f.policy(config.Chains)
	if err != nil {
		return nil, err
	}
	config.InUse = f.chainsInUse(config.Chains, config.Policy.Wallets)
	config.Notify, err = targets(f.Notify)
	if err != nil {
		return nil, err
	}
	config.Metadata, err = f.Metadata.metadata(config.Chains)
	if err != nil {
		return nil, err
	}
	return config, nil
}

func (f *file) rateLimit() (float64, error) {
	if f.RateLimit == nil {
		return 1000, nil
	}
	// The test asks for a value in range, so that YAML's .nan fails it too.
	isInRange := *f.RateLimit > 0 && *f.RateLimit <= 1e9
	if !isInRange {
		return 0, errors.New("rate_limit: it must be above 0 and at most 1000000000 requests a second")
	}
	return *f.RateLimit, nil
}

// chainsInUse returns the chains under the chains key or, without that key, those that a wallet names.
func (f *file) chainsInUse(chains chain.Networks, wallets policy.Parties) []uint64 {
	var ids []uint64
	for _, network := range chains {
		namesChain := func(wallet policy.Party) bool { return slices.Contains(wallet.Chains, network.ID) }
		if f.Chains != nil || slices.ContainsFunc(wallets, namesChain) {
			ids = append(ids, network.ID)
		}
	}
	return ids
}

func listenAddress(given text, fallback string) (string, error) {
	address := cmp.Or(given.value, fallback)
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	if err != nil {
		return "", given.errorf("listen must be a host and port, such as %s", fallback)
	}
	return address, nil
}
