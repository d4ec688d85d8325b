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

// These are the daily limits where none is given.
const (
	walletDollars = "500"
	safeDollars   = "1000"
	// defaultCoin is for a wallet on a chain that has no price for its coin.
	defaultCoin = "native=0.05"
)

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
	Registry, Listen, NATSListen string
	NoAttestations               bool

	wallets, safes, chains, limits, rpcs, sockets, safeAPIs []string
}

type starterParty struct{ Name, Address string }

type starterLimit struct{ Asset, PerDay string }

// starterFile is what the template reads.
type starterFile struct {
	starter
	Wallets, Safes           []starterParty
	Chains                   []*starterChain
	WalletLimits, SafeLimits []starterLimit
	Guarded                  string // the names of the guarded chains, with commas
}

// render returns the file, and what it loads as.
func (s starter) render() ([]byte, *config.Config, error) {
	file, err := s.file()
	if err != nil {
		return nil, nil, err
	}
	var content bytes.Buffer
	if err := starterTemplate.Execute(&content, file); err != nil {
		return nil, nil, err
	}
	cfg, err := config.Parse(content.Bytes())
	if err != nil {
		// The line number is dropped, since it refers to a file that is never written.
		return nil, nil, errors.New(linePrefix.ReplaceAllString(err.Error(), ""))
	}
	return content.Bytes(), cfg, nil
}

// file checks what was typed, and puts it in the form that the config has.
func (s starter) file() (starterFile, error) {
	file := starterFile{starter: s}
	var walletErr, safeErr, chainsErr error
	file.Wallets, walletErr = namedParties("--wallet", "agent", s.wallets)
	file.Safes, safeErr = namedParties("--safe", "treasury", s.safes)
	file.Chains, chainsErr = s.chainEntries()
	given, limitsErr := s.limitEntries()
	if err := cmp.Or(walletErr, safeErr, chainsErr, limitsErr); err != nil {
		return starterFile{}, err
	}
	if err := refuseRepeats(file.Wallets, file.Safes); err != nil {
		return starterFile{}, err
	}
	file.WalletLimits = withDollarLimit(given, walletDollars)
	file.SafeLimits = withDollarLimit(nil, safeDollars)
	if len(file.Wallets) == 0 {
		file.SafeLimits = withDollarLimit(given, safeDollars)
	}
	var guarded []string
	for _, entry := range file.Chains {
		if entry.Guarded {
			guarded = append(guarded, yamlWord(entry.Name))
		}
	}
	file.Guarded = strings.Join(guarded, ", ")
	var err error
	file.Registry, err = absoluteSource(s.Registry)
	return file, err
}

// namedParties gives the first address a name, and each further one that name with its number.
func namedParties(flag, name string, addresses []string) ([]starterParty, error) {
	var parties []starterParty
	for i, given := range addresses {
		address, err := checksummed(flag, given)
		if err != nil {
			return nil, err
		}
		party := starterParty{Name: name, Address: address}
		if i > 0 {
			party.Name = fmt.Sprintf("%s-%d", name, i+1)
		}
		parties = append(parties, party)
	}
	return parties, nil
}

func refuseRepeats(wallets, safes []starterParty) error {
	seen := map[string]bool{}
	for _, party := range slices.Concat(wallets, safes) {
		if seen[party.Address] {
			return fmt.Errorf("--wallet and --safe have the same address twice, %s; give it once, as the one that it is", party.Address)
		}
		seen[party.Address] = true
	}
	return nil
}

// absoluteSource makes a local path absolute, since a relative path in the file starts from the
// file's folder, and one in a flag from the working directory. It leaves any other source as it is.
func absoluteSource(source string) (string, error) {
	path, isLocal := registry.LocalPath(source)
	if !isLocal || strings.EqualFold(path, "off") || variable.MatchString(path) {
		return source, nil
	}
	return filepath.Abs(path)
}

// checksummed returns an address in its EIP-55 form.
func checksummed(flag, text string) (string, error) {
	// So long a text may be the private key, so the error does not repeat it.
	if len(text) > 50 {
		return "", fmt.Errorf("%s: it is too long for an address, which is 0x and 40 hex digits", flag)
	}
	address, err := request.Address(strings.TrimSpace(text))
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	return address.Hex(), nil
}

func (s starter) limitEntries() (limits []starterLimit, _ error) {
	given := s.limits
	if given == nil && len(s.wallets) > 0 {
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
		limits = append(limits, starterLimit{Asset: strings.TrimSpace(asset), PerDay: strings.TrimSpace(amount)})
	}
	return limits, nil
}

// withDollarLimit puts a limit in dollars first, unless there is one.
func withDollarLimit(limits []starterLimit, perDay string) []starterLimit {
	if slices.ContainsFunc(limits, func(limit starterLimit) bool { return strings.EqualFold(limit.Asset, "usd") }) {
		return limits
	}
	return append([]starterLimit{{Asset: "usd", PerDay: perDay}}, limits...)
}

func (s starter) defaultLimits() []string {
	hasNoPrices := func(given string) bool {
		name, id, _ := strings.Cut(given, "=")
		network := chain.Known().Find(strings.TrimSpace(cmp.Or(id, name)))
		return network == nil || len(network.PriceFeeds) == 0
	}
	if slices.ContainsFunc(s.chains, hasNoPrices) {
		return []string{"usd=" + walletDollars, defaultCoin}
	}
	return []string{"usd=" + walletDollars}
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
