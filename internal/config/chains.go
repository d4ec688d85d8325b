package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/verdict"
)

type chainFile struct {
	ID, Coin, Stack, Fork, Wrapped, Batch text
	Tokens, Contracts                     map[string]text
	RPC                                   texts
	Testnet                               *bool
	MaxHeadAge                            text `yaml:"max_head_age"`
	WS, Feed, Poll                        text
	BlindAfter                            text  `yaml:"blind_after"`
	TraceBlocks                           *bool `yaml:"trace_blocks"`
	SafeAPI                               text  `yaml:"safe_api"`
}

// chainName is safe in a URL's path and a NATS subject, and cannot be taken for an id.
var chainName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)

func networks(files map[string]chainFile) (chain.Networks, error) {
	if files == nil {
		files = map[string]chainFile{}
		for _, n := range chain.Known() {
			files[n.Name] = chainFile{}
		}
	}
	var list chain.Networks
	for _, name := range slices.Sorted(maps.Keys(files)) {
		network, err := files[name].network(strings.ToLower(name))
		if err != nil {
			return nil, err
		}
		if twin := cmp.Or(list.Find(network.Name), list.Find(strconv.FormatUint(network.ID, 10))); twin != nil {
			return nil, fmt.Errorf("chains: %s and %s are the same chain", twin.Name, name)
		}
		list = append(list, network)
	}
	return list, nil
}

func (f chainFile) network(name string) (*chain.Network, error) {
	key := "chains." + name
	if !chainName.MatchString(name) {
		return nil, fmt.Errorf("chains: %s is no name for a chain; start with a letter, and use letters, digits, - and _", verdict.Quote(name))
	}
	n, err := f.base(key, name)
	if err != nil {
		return nil, err
	}
	protocols.AddTo(n)
	if err := f.setEndpoints(key, n); err != nil {
		return nil, err
	}
	if f.Testnet != nil {
		// What is signed for a local fork is good on the chain whose id it has.
		if known := chain.Known().ByID(n.ID); known != nil && !known.Testnet && *f.Testnet {
			return nil, fmt.Errorf("%s.testnet: what is signed for chain %d is good on %s; give a local fork an id of its own", key, n.ID, known.Name)
		}
		n.Testnet = *f.Testnet
	}
	n.Coin = cmp.Or(verdict.Clean(f.Coin.value, 11), n.Coin)
	// Naming the stack that a built-in chain has must not drop what that chain adds to it.
	if given := strings.ToLower(f.Stack.value); given != "" && given != n.Stack.Name {
		stack, isKnown := chain.StackNamed(given)
		if !isKnown {
			return nil, f.Stack.errorf("%s.stack: it must be one of %v", key, chain.Stacks)
		}
		n.Stack = stack
	}
	if n.Fork = chain.Fork(strings.ToLower(f.Fork.value)); n.Fork != "" && !slices.Contains(chain.Forks, n.Fork) {
		return nil, f.Fork.errorf("%s.fork: it must be one of %v", key, chain.Forks)
	}
	if err := f.addContracts(key, n); err != nil {
		return nil, err
	}
	if err := f.setWatching(key, n); err != nil {
		return nil, err
	}
	if age := f.MaxHeadAge.value; strings.EqualFold(age, "off") {
		n.MaxHeadAge = 0
	} else if age != "" {
		if n.MaxHeadAge, err = time.ParseDuration(age); err != nil || n.MaxHeadAge <= 0 {
			return nil, f.MaxHeadAge.errorf("%s.max_head_age: it must be a time such as 60s, or off", key)
		}
	}
	return n, nil
}

// base returns what is known of the chain before the file has its say.
func (f chainFile) base(key, name string) (*chain.Network, error) {
	known := chain.Known().Find(name)
	if f.ID.value == "" && known == nil {
		return nil, fmt.Errorf("%s: a chain of your own needs an id; the built-in ones are %s", key, chain.Known())
	}
	if f.ID.value == "" {
		return known, nil
	}
	id, err := strconv.ParseUint(f.ID.value, 0, 53) // any larger would not survive JSON
	switch {
	case err != nil || id == 0:
		return nil, f.ID.errorf("%s.id: it must be a whole number above 0", key)
	case known != nil && known.ID != id:
		return nil, f.ID.errorf("%s.id: %s is chain %d; give your chain another name", key, name, known.ID)
	case known != nil:
		return known, nil
	}
	if copied := chain.Known().Find(strconv.FormatUint(id, 10)); copied != nil {
		copied.Name, copied.Endpoints, copied.RPCEnv = name, nil, "" // its rules, but never its public nodes
		return copied, nil
	}
	return &chain.Network{Name: name, ID: id, Coin: "ETH", Stack: chain.Ethereum, MaxFee: chain.DefaultMaxFee}, nil
}

// setEndpoints prefers the file, then the environment, then the public nodes.
func (f chainFile) setEndpoints(key string, n *chain.Network) error {
	var batch uint64
	if f.Batch.value != "" {
		var err error
		if batch, err = strconv.ParseUint(f.Batch.value, 10, 16); err != nil || batch == 0 {
			return f.Batch.errorf("%s.batch: it must be a whole number above 0", key)
		}
	}
	urls, label := f.RPC, func(i int) string { return fmt.Sprintf("%s.rpc[%d]", key, i) }
	if fromEnv := strings.TrimSpace(os.Getenv(n.RPCEnv)); urls == nil && fromEnv != "" {
		urls, label = texts{{value: fromEnv}}, func(int) string { return n.RPCEnv }
	}
	if urls != nil {
		n.Endpoints = nil
	}
	for i, given := range urls {
		if u, err := url.Parse(given.value); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return given.errorf("%s: it must be a URL that starts with http:// or https://", label(i))
		}
		n.Endpoints = append(n.Endpoints, chain.Endpoint{Label: label(i), URL: given.value, Batch: int(batch)})
	}
	if len(n.Endpoints) == 0 {
		return f.ID.errorf("%s.rpc: it is missing; give the URL of a node", key)
	}
	return nil
}

// addContracts tells clearwatch what a chain has beyond what it knows.
func (f chainFile) addContracts(key string, n *chain.Network) error {
	list := func(key string, given text, known chain.Canonical) error {
		address, err := given.address(key)
		if err == nil && known.Symbol != "" {
			maps.DeleteFunc(n.Contracts, func(_ common.Address, old chain.Canonical) bool { return strings.EqualFold(old.Symbol, known.Symbol) })
		}
		n.Contracts[address] = known
		return err
	}
	var errs []error
	for symbol, given := range f.Tokens {
		errs = append(errs, list(key+".tokens."+symbol, given, chain.NewToken(verdict.Clean(symbol, 11), "", nil)))
	}
	for name, given := range f.Contracts {
		role := chain.Role(name)
		if !slices.Contains(protocols.MovableRoles(), role) {
			return given.errorf("%s.contracts: %s is none of %v", key, verdict.Quote(name), protocols.MovableRoles())
		}
		errs = append(errs, list(key+".contracts."+name, given, protocols.Contract(role).Canonical()))
	}
	if f.Wrapped.value != "" {
		errs = append(errs, list(key+".wrapped", f.Wrapped, chain.NewWrappedCoin(n.Coin, "")))
	}
	return errors.Join(errs...)
}
