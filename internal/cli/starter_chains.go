package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

type starterChain struct {
	Name, ID, WS, SafeAPI string
	RPC                   []string
	Guarded               bool
}

// guardedChains reads the chains that the wallet uses.
func (s starter) guardedChains() (chains []*starterChain, _ error) {
	for _, given := range s.chains {
		name, id, _ := strings.Cut(strings.ToLower(strings.TrimSpace(given)), "=")
		if known := chain.Known().Find(name); known != nil {
			name = known.Name
		} else if id == "" {
			return nil, fmt.Errorf("--chain: %s is none of %s; give a chain of your own as NAME=ID", verdict.Quote(name), chain.Known())
		}
		if !slices.ContainsFunc(chains, func(entry *starterChain) bool { return entry.Name == name }) {
			chains = append(chains, &starterChain{Name: name, ID: id, Guarded: true})
		}
	}
	return chains, nil
}

func (s starter) chainEntries() ([]*starterChain, error) {
	chains, err := s.guardedChains()
	if err != nil {
		return nil, err
	}
	if !s.NoAttestations {
		chains = withAttestationChains(chains)
	}
	return chains, cmp.Or(
		assignURLs(chains, "--rpc", s.rpcs, func(entry *starterChain, url string) { entry.RPC = append(entry.RPC, url) }),
		assignURLs(chains, "--ws", s.sockets, func(entry *starterChain, url string) { entry.WS = url }),
		assignURLs(chains, "--safe-api", s.safeAPIs, func(entry *starterChain, url string) { entry.SafeAPI = url }),
	)
}

// withAttestationChains appends the chains that attestations are read from, unless they are there already.
func withAttestationChains(chains []*starterChain) []*starterChain {
	for _, name := range []string{"sepolia", "ethereum"} {
		id := strconv.FormatUint(chain.Known().Find(name).ID, 10)
		if !slices.ContainsFunc(chains, func(entry *starterChain) bool { return entry.Name == name || entry.ID == id }) {
			chains = append(chains, &starterChain{Name: name})
		}
	}
	return chains
}

// assignURLs gives each [CHAIN=]URL of a flag to its chain. Its errors never quote a value, which may hold an API key.
func assignURLs(chains []*starterChain, flag string, values []string, set func(*starterChain, string)) error {
	guarded := slices.DeleteFunc(slices.Clone(chains), func(entry *starterChain) bool { return !entry.Guarded })
	for _, value := range values {
		name, url, hasEquals := strings.Cut(value, "=")
		index := slices.IndexFunc(chains, func(entry *starterChain) bool { return strings.EqualFold(entry.Name, name) })
		namesChain := hasEquals && index >= 0
		// A URL may have an equals sign in its query, but what comes before that is no bare word.
		isBareURL := !hasEquals || !bareWord.MatchString(name)
		switch {
		case value == "" || (namesChain && url == ""):
			return fmt.Errorf("%s: it is empty; give a URL, or leave the flag out", flag)
		case namesChain:
			set(chains[index], url)
		case strings.EqualFold(value, "off"):
			for _, entry := range chains {
				set(entry, value)
			}
		case len(guarded) == 1 && isBareURL:
			set(guarded[0], value)
		default:
			return fmt.Errorf("%s: write CHAIN=URL, with a chain that is given to --chain", flag)
		}
	}
	return nil
}
