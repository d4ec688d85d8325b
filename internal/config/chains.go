package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// chainIDBits bounds a chain id, since a larger number would not survive JSON.
	chainIDBits = 53
	// maxSymbol is the length to which the symbol of a coin or token is cut.
	maxSymbol = 11
)

type chainFile struct {
	ID, Coin, Stack, Fork, Wrapped, Batch text
	Clock, Bundler                        text
	Tokens, Contracts                     map[string]text
	Feeds                                 map[string]feedFile
	RPC                                   texts
	Testnet                               *bool
	MaxHeadAge                            text `yaml:"max_head_age"`
	WS, Feed, Poll                        text
	BlindAfter                            text  `yaml:"blind_after"`
	TraceBlocks                           *bool `yaml:"trace_blocks"`
	SafeAPI                               text  `yaml:"safe_api"`
}

// chainName matches names that are safe in a URL's path and in a NATS subject, and that cannot be taken for an id.
var chainName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)

func networks(files map[string]chainFile) (chain.Networks, error) {
	if files == nil {
		files = map[string]chainFile{}
		for _, network := range chain.Known() {
			files[network.Name] = chainFile{}
		}
	}
	var list chain.Networks
	for _, name := range slices.Sorted(maps.Keys(files)) {
		network, err := files[name].network(strings.ToLower(name))
		if err != nil {
			return nil, err
		}
		sameName := list.Find(network.Name)
		sameID := list.Find(strconv.FormatUint(network.ID, 10))
		if duplicate := cmp.Or(sameName, sameID); duplicate != nil {
			return nil, fmt.Errorf("chains: %s and %s are the same chain", duplicate.Name, name)
		}
		list = append(list, network)
	}
	return list, nil
}

func (f chainFile) network(name string) (*chain.Network, error) {
	key := "chains." + name
	if !chainName.MatchString(name) {
		return nil, fmt.Errorf("chains: %s is no name for a chain; start with a letter, and use letters, digits, - and _",
			verdict.Quote(name))
	}
	network, err := f.defaults(key, name)
	if err != nil {
		return nil, err
	}
	protocols.AddTo(network)
	if err := f.setEndpoints(key, network); err != nil {
		return nil, err
	}
	network.Bundler, err = f.Bundler.url(key+".bundler", "", "http", "https")
	if err != nil {
		return nil, err
	}
	if err := f.setTestnet(key, network); err != nil {
		return nil, err
	}
	network.Coin = cmp.Or(verdict.Clean(f.Coin.value, maxSymbol), network.Coin)
	if err := f.setStackAndFork(key, network); err != nil {
		return nil, err
	}
	if err := f.addContracts(key, network); err != nil {
		return nil, err
	}
	if err := f.addPriceFeeds(key, network); err != nil {
		return nil, err
	}
	if err := f.setWatching(key, network); err != nil {
		return nil, err
	}
	if err := f.setClock(key, network); err != nil {
		return nil, err
	}
	if err := f.setMaxHeadAge(key, network); err != nil {
		return nil, err
	}
	return network, nil
}

func (f chainFile) setTestnet(key string, network *chain.Network) error {
	if f.Testnet == nil {
		return nil
	}
	// What is signed for a local fork is good on the chain whose id it has.
	known := chain.Known().ByID(network.ID)
	hasMainnetID := known != nil && !known.Testnet
	if *f.Testnet && hasMainnetID {
		return fmt.Errorf("%s.testnet: what is signed for chain %d is good on %s; give a local fork an id of its own",
			key, network.ID, known.Name)
	}
	network.Testnet = *f.Testnet
	return nil
}

func (f chainFile) setStackAndFork(key string, network *chain.Network) error {
	// Naming the stack that a built-in chain has must not drop what that chain adds to it.
	if given := strings.ToLower(f.Stack.value); given != "" && given != network.Stack.Name {
		stack, isKnown := chain.StackNamed(given)
		if !isKnown {
			return f.Stack.errorf("%s.stack: it must be one of %v", key, chain.Stacks)
		}
		network.Stack = stack
	}
	network.Fork = chain.Fork(strings.ToLower(f.Fork.value))
	if network.Fork != "" && !slices.Contains(chain.Forks, network.Fork) {
		return f.Fork.errorf("%s.fork: it must be one of %v", key, chain.Forks)
	}
	return nil
}

func (f chainFile) setClock(key string, network *chain.Network) error {
	switch strings.ToLower(f.Clock.value) {
	case "", "machine":
		return nil
	case "chain":
		network.KeepsOwnTime = true
		return nil
	default:
		return f.Clock.errorf("%s.clock: it must be machine or chain", key)
	}
}

func (f chainFile) setMaxHeadAge(key string, network *chain.Network) error {
	if f.MaxHeadAge.value == "" {
		return nil
	}
	if strings.EqualFold(f.MaxHeadAge.value, "off") {
		network.MaxHeadAge = 0
		return nil
	}
	age, err := time.ParseDuration(f.MaxHeadAge.value)
	if err != nil || age <= 0 {
		return f.MaxHeadAge.errorf("%s.max_head_age: it must be a time such as 60s, or off", key)
	}
	network.MaxHeadAge = age
	return nil
}

// defaults returns what is known of the chain before the file's settings are applied.
func (f chainFile) defaults(key, name string) (*chain.Network, error) {
	known := chain.Known().Find(name)
	if f.ID.value == "" && known == nil {
		return nil, fmt.Errorf("%s: a chain of your own needs an id; the built-in ones are %s", key, chain.Known())
	}
	if f.ID.value == "" {
		return known, nil
	}
	id, err := strconv.ParseUint(f.ID.value, 0, chainIDBits)
	switch {
	case err != nil || id == 0:
		return nil, f.ID.errorf("%s.id: it must be a whole number above 0", key)
	case known != nil && known.ID != id:
		return nil, f.ID.errorf("%s.id: %s is chain %d; give your chain another name", key, name, known.ID)
	case known != nil:
		return known, nil
	}
	if copied := chain.Known().Find(strconv.FormatUint(id, 10)); copied != nil {
		// A chain with a built-in chain's id takes over its rules, but never its public nodes.
		copied.Name = name
		copied.Endpoints = nil
		copied.RPCEnv = ""
		return copied, nil
	}
	return &chain.Network{Name: name, ID: id, Coin: "ETH", Stack: chain.Ethereum, MaxFee: chain.DefaultMaxFee}, nil
}

// setEndpoints prefers the file, then the environment, then the public nodes.
func (f chainFile) setEndpoints(key string, network *chain.Network) error {
	batch, err := f.batchSize(key)
	if err != nil {
		return err
	}
	urls := f.RPC
	fromEnv := strings.TrimSpace(os.Getenv(network.RPCEnv))
	usesEnv := urls == nil && fromEnv != ""
	if usesEnv {
		urls = texts{{value: fromEnv}}
	}
	if urls != nil {
		network.Endpoints = nil
	}
	for i, given := range urls {
		label := fmt.Sprintf("%s.rpc[%d]", key, i)
		if usesEnv {
			label = network.RPCEnv
		}
		if !isURL(given.value, "http", "https") {
			return given.errorf("%s: it must be a URL that starts with http:// or https://", label)
		}
		network.Endpoints = append(network.Endpoints, chain.Endpoint{Label: label, URL: given.value, Batch: batch})
	}
	if len(network.Endpoints) == 0 {
		return f.ID.errorf("%s.rpc: it is missing; give the URL of a node", key)
	}
	return nil
}

// batchSize returns 0 if the file sets none.
func (f chainFile) batchSize(key string) (int, error) {
	if f.Batch.value == "" {
		return 0, nil
	}
	size, err := strconv.ParseUint(f.Batch.value, 10, 16)
	if err != nil || size == 0 {
		return 0, f.Batch.errorf("%s.batch: it must be a whole number above 0", key)
	}
	return int(size), nil
}
