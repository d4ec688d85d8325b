package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"go.yaml.in/yaml/v3"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// Change is one thing that the operator changes in the file without an editor: a Trust, a MessageTrust, a Block or a Limit.
type Change interface {
	apply(e *editor) error
}

// Edited is a file after some changes.
type Edited struct {
	Content []byte
	Config  *Config
	// Changes says in sentences what differs. It is empty if the file said all that already.
	Changes []string
}

// editor makes changes to one file.
type editor struct {
	*document
	before  *Config
	changes []string
}

// Edit returns a config file with some changes made. It keeps the comments, and fails unless the result loads.
func Edit(saved []byte, changes ...Change) (Edited, error) {
	before, err := Parse(saved)
	if err != nil {
		return Edited{}, fmt.Errorf("mend the config first: %w", err)
	}
	// This cannot fail, because Parse has done the same.
	content, _ := request.Text(saved)
	e := &editor{before: before}
	e.document, err = readDocument(content)
	if err != nil {
		return Edited{}, err
	}
	for _, change := range changes {
		if err := change.apply(e); err != nil {
			return Edited{}, err
		}
	}
	edited := Edited{Changes: e.changes}
	edited.Content, err = e.text()
	if err != nil {
		return Edited{}, err
	}
	edited.Config, err = Parse(edited.Content)
	if err != nil {
		return Edited{}, fmt.Errorf("with that change the config would not load: %w", err)
	}
	return edited, nil
}

func (e *editor) say(format string, args ...any) {
	e.changes = append(e.changes, fmt.Sprintf(format, args...))
}

// walletEntry is an entry under wallets or safes.
type walletEntry struct {
	policy.Party
	node *yaml.Node
}

func (w walletEntry) String() string { return verdict.Named(w.Name, w.Address) }

// walletEntries returns all of them. The policy has its wallets in this same order.
func (e *editor) walletEntries() []walletEntry {
	var entries []walletEntry
	for i, node := range slices.Concat(itemsOf(e.root(), "wallets"), itemsOf(e.root(), "safes")) {
		entries = append(entries, walletEntry{Party: e.before.Policy.Wallets[i], node: node})
	}
	return entries
}

// entriesOf returns the entries of one wallet, which may have one for each chain.
func (e *editor) entriesOf(nameOrAddress string) ([]walletEntry, error) {
	addresses := findWallets(e.before.Policy.Wallets, strings.TrimSpace(nameOrAddress))
	if len(addresses) == 0 {
		return nil, fmt.Errorf("wallet: %s is neither the name nor the address of a wallet or Safe", verdict.Quote(nameOrAddress))
	}
	if len(slices.Compact(addresses)) > 1 {
		return nil, fmt.Errorf("wallet: several are named %s, so give the address", verdict.Quote(nameOrAddress))
	}
	return slices.DeleteFunc(e.walletEntries(), func(entry walletEntry) bool { return entry.Address != addresses[0] }), nil
}

// add appends an item to a key's list.
func add(mapping *yaml.Node, key string, item *yaml.Node) error {
	list, err := listToChange(mapping, key)
	if err != nil {
		return err
	}
	list.Content = append(list.Content, item)
	return nil
}

// removeAddress takes an address out of a key's list, and reports whether it was there.
func removeAddress(mapping *yaml.Node, key string, address common.Address) (bool, error) {
	hasAddress := func(item *yaml.Node) bool { return addressIn(item) == address }
	if !slices.ContainsFunc(itemsOf(mapping, key), hasAddress) {
		return false, nil
	}
	list, err := listToChange(mapping, key)
	if err != nil {
		return false, err
	}
	list.Content = slices.DeleteFunc(list.Content, hasAddress)
	return true, nil
}

// addressIn returns the address of an item under trusted or blocked. The file has loaded, so it has one.
func addressIn(item *yaml.Node) common.Address {
	var party partyFile
	if item.Decode(&party.Address) != nil {
		_ = item.Decode(&party)
	}
	address, _ := party.Address.address("")
	return address
}

func parseAddress(given string) (common.Address, error) {
	address, err := request.Address(strings.TrimSpace(given))
	if err != nil {
		return address, fmt.Errorf("address: %w", err)
	}
	return address, nil
}

// refuseVariables keeps text from being replaced by a secret of the environment when the file is read.
func refuseVariables(text string) error {
	if variable.MatchString(text) {
		return errors.New("a name with ${…} would be read as an environment variable")
	}
	return nil
}
