package cli

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/metadata/registry"
	"github.com/clearwatch/clearwatch/verdict"
)

// A wallet's limits, where none is given.
const defaultCoin, defaultUSDC = "native=0.05", "USDC=100"

var (
	//go:embed starter.yaml.tmpl
	starterText     string
	starterTemplate = template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.Quote, "word": yamlWord}).Parse(starterText))

	bareWord   = regexp.MustCompile(`^\w[\w.-]*$`)
	linePrefix = regexp.MustCompile(`(?m)^line \d+: `)
	variable   = regexp.MustCompile(`\$\{(\w+)\}`)
	comment    = regexp.MustCompile(`(?m)^\s*#.*`)
)

func yamlWord(text string) string {
	if bareWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// starter is what a first config is made from, as it was typed.
type starter struct {
	Wallet, Safe, Registry, Listen, NATSListen string
	NoAttestations                             bool

	chains, limits, rpcs, sockets, safeAPIs []string
}

type starterChain struct {
	Name, ID, WS, SafeAPI string
	RPC                   []string
	Guarded               bool
}

type starterLimit struct{ Asset, PerDay string }

// render returns the file, and what it loads as.
func (s starter) render() ([]byte, *config.Config, error) {
	chains, chainsErr := s.chainEntries()
	limits, limitsErr := s.limitEntries()
	err := cmp.Or(checksum("--wallet", &s.Wallet), checksum("--safe", &s.Safe), chainsErr, limitsErr)
	if err == nil && s.Wallet != "" && s.Wallet == s.Safe {
		err = errors.New("--wallet and --safe are the same address; give only the one that it is")
	}
	// The file's relative paths start from its folder, and a flag's from here.
	if path, ok := registry.LocalPath(s.Registry); ok && err == nil && !strings.EqualFold(path, "off") && !variable.MatchString(path) {
		s.Registry, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, nil, err
	}
	var guarded []string
	for _, c := range chains {
		if c.Guarded {
			guarded = append(guarded, yamlWord(c.Name))
		}
	}
	var content bytes.Buffer
	err = starterTemplate.Execute(&content, struct {
		starter
		Chains  []*starterChain
		Limits  []starterLimit
		Guarded string
	}{s, chains, limits, strings.Join(guarded, ", ")})
	if err != nil {
		return nil, nil, err
	}
	cfg, err := config.Parse(content.Bytes())
	if err != nil { // its line is of a file that is not written
		return nil, nil, errors.New(linePrefix.ReplaceAllString(err.Error(), ""))
	}
	return content.Bytes(), cfg, nil
}

func checksum(flag string, text *string) error {
	if *text == "" {
		return nil
	}
	if len(*text) > 50 { // it may be the key, so it is not repeated
		return fmt.Errorf("%s: it is too long for an address, which is 0x and 40 hex digits", flag)
	}
	address, err := request.Address(strings.TrimSpace(*text))
	if *text = address.Hex(); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return nil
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
		if !slices.ContainsFunc(chains, func(c *starterChain) bool { return c.Name == name }) {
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
	guarded := len(chains)
	for _, name := range []string{"sepolia", "ethereum"} {
		id := strconv.FormatUint(chain.Known().Find(name).ID, 10)
		if !s.NoAttestations && !slices.ContainsFunc(chains, func(c *starterChain) bool { return c.Name == name || c.ID == id }) {
			chains = append(chains, &starterChain{Name: name})
		}
	}
	// each never quotes a value, which may hold a key.
	each := func(flag string, values []string, set func(*starterChain, string)) error {
		for _, value := range values {
			name, url, named := strings.Cut(value, "=")
			i := slices.IndexFunc(chains, func(c *starterChain) bool { return strings.EqualFold(c.Name, name) })
			switch {
			case value == "" || named && url == "" && i >= 0:
				return fmt.Errorf("%s: it is empty; give a URL, or leave the flag out", flag)
			case named && i >= 0:
				set(chains[i], url)
			case strings.EqualFold(value, "off"):
				for _, c := range chains {
					set(c, value)
				}
			case guarded == 1 && (!named || !bareWord.MatchString(name)):
				set(chains[0], value)
			default:
				return fmt.Errorf("%s: write CHAIN=URL, with a chain that is given to --chain", flag)
			}
		}
		return nil
	}
	return chains, cmp.Or(
		each("--rpc", s.rpcs, func(c *starterChain, url string) { c.RPC = append(c.RPC, url) }),
		each("--ws", s.sockets, func(c *starterChain, url string) { c.WS = url }),
		each("--safe-api", s.safeAPIs, func(c *starterChain, url string) { c.SafeAPI = url }),
	)
}

func (s starter) limitEntries() (limits []starterLimit, _ error) {
	given := s.limits
	if given == nil && s.Wallet != "" {
		given = s.defaultLimits()
	}
	for _, limit := range given {
		asset, amount, ok := strings.Cut(limit, "=")
		if !ok {
			return nil, fmt.Errorf("--limit: %s is not ASSET=AMOUNT, such as USDC=200", verdict.Quote(limit))
		}
		if _, err := verdict.ParseWhole(strings.TrimSpace(amount)); err != nil {
			return nil, fmt.Errorf("--limit: %w", err)
		}
		limits = append(limits, starterLimit{strings.TrimSpace(asset), strings.TrimSpace(amount)})
	}
	return limits, nil
}

func (s starter) defaultLimits() []string {
	// Every built-in chain lists USDC.
	if slices.ContainsFunc(s.chains, func(name string) bool { return chain.Known().Find(strings.TrimSpace(name)) != nil }) {
		return []string{defaultCoin, defaultUSDC}
	}
	return []string{defaultCoin}
}

// variablesIn lists the environment variables that a config rests on.
func variablesIn(content []byte, cfg *config.Config) (names []string) {
	for _, match := range variable.FindAllSubmatch(comment.ReplaceAll(content, nil), -1) {
		names = append(names, string(match[1]))
	}
	for _, network := range cfg.Chains {
		if network.Endpoints[0].Label == network.RPCEnv && os.Getenv(network.RPCEnv) != "" {
			names = append(names, network.RPCEnv)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
