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

	"go.yaml.in/yaml/v3"

	"github.com/clearwatch/clearwatch/daemon/bus"
	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
)

// Config is the settings, with defaults filled in.
type Config struct {
	Listen     string
	NATSListen string       // empty with a cluster
	Cluster    *bus.Cluster // nil for the embedded server
	Hosts      []string     // further names under which the HTTP listener may be reached
	RateLimit  float64      // requests a second, for each token
	Storage    guard.Storage
	Chains     chain.Networks
	// InUse are the chains that the file names, as opposed to those that are merely available.
	InUse    []uint64
	Policy   *policy.Policy
	Metadata Metadata
	Notify   []notify.Target
	Gate     bool

	Path string // of the file, absolute; empty if there is none
}

// file is the YAML document.
type file struct {
	Listen          text
	Hosts           texts
	NATS            natsFile
	RateLimit       *float64 `yaml:"rate_limit"`
	Storage         storageFile
	Chains          map[string]chainFile
	Wallets         []walletFile
	Trusted         []partyFile
	TrustedMessages []messageFile `yaml:"trusted_messages"`
	Blocked         texts
	Metadata        metadataFile
	Safes           []safeFile
	Policy          policyFile
	Notify          []targetFile
	Gate            struct{ Enabled bool }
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
	if err == nil {
		config.Path, err = filepath.Abs(path)
	}
	if err == nil {
		err = config.Metadata.resolve(filepath.Dir(path))
	}
	if err != nil {
		return nil, fmt.Errorf("config %s: %w", path, err)
	}
	if config.Cluster != nil {
		resolveCluster(config.Cluster, filepath.Dir(config.Path))
	}
	return config, nil
}

// Parse reads a config document.
func Parse(saved []byte) (*Config, error) {
	content, err := request.Text(saved)
	if err != nil {
		return nil, err
	}
	var f file
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	decoder.KnownFields(true)
	if err := decoder.Decode(&f); err != nil && !errors.Is(err, io.EOF) {
		return nil, cmp.Or(typingSlip(content), reword(err))
	}
	var second yaml.Node
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || !isEmpty(second.Content[0])) {
		return nil, errors.New("there is more after a line with ---, which would be ignored; remove that line")
	}
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil {
		return nil, reword(err)
	}
	if err := refuseBlank(&document); err != nil {
		return nil, err
	}

	config, err := f.config()
	if err != nil {
		return nil, withLine(err, &document)
	}
	return config, nil
}

func (f *file) config() (*Config, error) {
	config := &Config{RateLimit: 1000, Hosts: f.Hosts.values(), Gate: f.Gate.Enabled}
	var listenErr, natsErr, err error
	config.Listen, listenErr = listenAddress(f.Listen, "127.0.0.1:7730")
	config.NATSListen, config.Cluster, natsErr = f.NATS.settings()
	if err := errors.Join(listenErr, natsErr); err != nil {
		return nil, err
	}
	if f.RateLimit != nil {
		if config.RateLimit = *f.RateLimit; !(config.RateLimit > 0 && config.RateLimit <= 1e9) {
			return nil, errors.New("rate_limit: it must be above 0 and at most 1000000000 requests a second")
		}
	}
	config.Storage, err = f.Storage.settings()
	if err != nil {
		return nil, err
	}
	if config.Chains, err = networks(f.Chains); err != nil {
		return nil, err
	}
	if config.Policy, err = f.policy(config.Chains); err != nil {
		return nil, err
	}
	for _, network := range config.Chains {
		named := func(wallet policy.Party) bool { return slices.Contains(wallet.Chains, network.ID) }
		if f.Chains != nil || slices.ContainsFunc(config.Policy.Wallets, named) {
			config.InUse = append(config.InUse, network.ID)
		}
	}
	if config.Notify, err = targets(f.Notify); err != nil {
		return nil, err
	}
	if config.Metadata, err = f.Metadata.metadata(config.Chains); err != nil {
		return nil, err
	}
	return config, nil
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

// refuseBlank stops at a key or an item that is there with no value, where leaving
// it out means something wider: every chain or wallet, no limit, or the public nodes.
func refuseBlank(node *yaml.Node) error {
	narrowing := []string{"chains", "rpc", "registry", "per_request", "per_day", "hard_cap", "min_trust", "testnet_only"}
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode && child.Tag == "!!null" {
			return fmt.Errorf("line %d: an item of the list is empty; give it a value, or remove it", child.Line)
		}
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			value := node.Content[i+1]
			// An empty list is plainly meant. A bare key is a list that lost its items.
			if slices.Contains(narrowing, child.Value) && isEmpty(value) || slices.Contains([]string{"wallets", "auditors"}, child.Value) && value.Tag == "!!null" {
				return fmt.Errorf("line %d: %s: it is empty; give it a value, or leave the key out", child.Line, child.Value)
			}
		}
		if err := refuseBlank(child); err != nil {
			return err
		}
	}
	return nil
}

func isEmpty(node *yaml.Node) bool {
	return node.Tag == "!!null" || node.Value == "" && len(node.Content) == 0
}
