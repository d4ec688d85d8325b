package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"go.yaml.in/yaml/v3"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Trust adds an address to trusted, or takes it out.
type Trust struct {
	Address string `json:"address"`
	Name    string `json:"name,omitempty"`
	Wallet  string `json:"wallet,omitempty"` // empty for all wallets
	Chain   string `json:"chain,omitempty"`  // empty for all chains
	Remove  bool   `json:"remove,omitzero"`
}

func (t Trust) apply(e *editor) error {
	address, err := parseAddress(t.Address)
	if err != nil {
		return err
	}
	if t.Remove {
		return t.remove(e, address)
	}
	if slices.Contains(e.before.Policy.Blocked, address) {
		return fmt.Errorf("%s is blocked; take it off that list first", address)
	}
	if err := refuseVariables(t.Name); err != nil {
		return fmt.Errorf("name: %w", err)
	}
	entry := trustEntry{address: address, name: verdict.Clean(t.Name, maxName)}
	if t.Chain != "" {
		entry.network = e.before.Chains.Find(t.Chain)
		if entry.network == nil {
			return fmt.Errorf("chain: %s is not among the chains, which are %s", verdict.Quote(t.Chain), e.before.Chains)
		}
	}
	if t.Wallet == "" {
		return entry.addTo(e, e.root(), "every wallet")
	}
	return entry.addFor(e, t.Wallet)
}

func (t Trust) remove(e *editor, address common.Address) error {
	if t.Name != "" || t.Chain != "" {
		return errors.New("remove: it takes only an address and a wallet")
	}
	if t.Wallet == "" {
		return e.distrustEverywhere(address)
	}
	if slices.ContainsFunc(itemsOf(e.root(), "trusted"), func(item *yaml.Node) bool { return addressIn(item) == address }) {
		return fmt.Errorf("wallet: every wallet trusts %s, so remove it for all, and then trust it for some", address)
	}
	wallets, err := e.entriesOf(t.Wallet)
	if err != nil {
		return err
	}
	return e.distrustFor(wallets, address)
}

func (e *editor) distrustEverywhere(address common.Address) error {
	wasThere, err := removeAddress(e.root(), "trusted", address)
	if wasThere {
		e.say("Stop trusting %s for every wallet.", address)
	}
	return cmp.Or(err, e.distrustFor(e.walletEntries(), address))
}

func (e *editor) distrustFor(wallets []walletEntry, address common.Address) error {
	for _, wallet := range wallets {
		wasThere, err := removeAddress(wallet.node, "trusted", address)
		if err != nil {
			return err
		}
		if wasThere {
			e.say("Stop trusting %s for %s.", address, wallet)
		}
	}
	return nil
}

// trustEntry is an entry for a list of trusted addresses.
type trustEntry struct {
	address common.Address
	name    string
	network *chain.Network // nil for all chains
}

func (t trustEntry) addFor(e *editor, wallet string) error {
	entries, err := e.entriesOf(wallet)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry walletEntry) bool { return t.network != nil && !entry.On(t.network.ID) })
	if len(entries) == 0 {
		return fmt.Errorf("chain: the wallet is not guarded on %s", t.network.Name)
	}
	for _, entry := range entries {
		if err := t.addTo(e, entry.node, entry.String()); err != nil {
			return err
		}
	}
	return nil
}

// addTo adds the entry to a mapping's list. If an entry there covers it, that only gets its name.
func (t trustEntry) addTo(e *editor, mapping *yaml.Node, forWhom string) error {
	for _, item := range itemsOf(mapping, "trusted") {
		if t.isCoveredBy(item, e.before.Chains) {
			return t.rename(e, item)
		}
	}
	item := inline(yaml.MappingNode)
	if t.name != "" {
		item.Content = append(item.Content, plain("name"), quoted(t.name))
	}
	item.Content = append(item.Content, plain("address"), quoted(t.address.Hex()))
	where := "every chain"
	if t.network != nil {
		item.Content = append(item.Content, plain("chains"), inline(yaml.SequenceNode, plain(t.network.Name)))
		where = t.network.Name
	}
	e.say("Trust %s for %s, on %s. It may then be paid, called and given any allowance.", verdict.Named(t.name, t.address), forWhom, where)
	return add(mapping, "trusted", item)
}

func (t trustEntry) isCoveredBy(item *yaml.Node, chains chain.Networks) bool {
	// Neither step can fail, because the file has loaded.
	var written partyFile
	_ = item.Decode(&written)
	party, _ := written.party("", chains)
	return party.Address == t.address && (len(party.Chains) == 0 || t.network != nil && party.On(t.network.ID))
}

func (t trustEntry) rename(e *editor, item *yaml.Node) error {
	if t.name == "" {
		return nil
	}
	name, err := valueToChange(item, "name")
	if err != nil || name.Value == t.name {
		return err
	}
	setText(name, t.name)
	e.say("Give %s the name %s.", t.address, verdict.Quote(t.name))
	return nil
}

// MessageTrust adds an entry to trusted_messages, for one wallet on one chain.
type MessageTrust struct {
	// Entry is YAML that names the message, as in a finding's remedy.
	Entry   string
	Wallet  common.Address
	ChainID uint64
}

func (m MessageTrust) apply(e *editor) error {
	if err := refuseVariables(m.Entry); err != nil {
		return fmt.Errorf("the message cannot be trusted: %w", err)
	}
	var parsed yaml.Node
	if err := yaml.Unmarshal([]byte(m.Entry), &parsed); err != nil {
		return err
	}
	item := parsed.Content[0]
	item.Content = append(item.Content,
		plain("chain_id"), plain(strconv.FormatUint(m.ChainID, 10)),
		plain("wallets"), inline(yaml.SequenceNode, quoted(m.Wallet.Hex())))
	wallet, _ := e.before.Policy.Wallet(m.ChainID, m.Wallet)
	e.say("Let %s sign any message with %s on chain %d. No budget bounds such a message, so it must be one that cannot move funds.",
		verdict.Named(wallet.Name, m.Wallet), strings.Trim(m.Entry, "{}"), m.ChainID)
	return add(e.root(), "trusted_messages", item)
}

// Block adds an address to blocked, or takes it out. An address that is blocked is no longer trusted.
type Block struct {
	Address string `json:"address"`
	Remove  bool   `json:"remove,omitzero"`
}

func (b Block) apply(e *editor) error {
	address, err := parseAddress(b.Address)
	if err != nil {
		return err
	}
	if b.Remove {
		wasThere, err := removeAddress(e.root(), "blocked", address)
		if wasThere {
			e.say("Stop blocking %s.", address)
		}
		return err
	}
	if len(findWallets(e.before.Policy.Wallets, address.Hex())) > 0 {
		return fmt.Errorf("%s is one of your own wallets; to stop it, pause it", address)
	}
	if slices.Contains(e.before.Policy.Blocked, address) {
		return nil
	}
	e.say("Block %s.", address)
	return cmp.Or(e.distrustEverywhere(address), add(e.root(), "blocked", quoted(address.Hex())))
}
