package config

import (
	"cmp"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

const maxName = 40

type partyFile struct {
	Name, Address text
	Chains        texts
}

type walletFile struct {
	Party        partyFile `yaml:",inline"`
	RequireCheck *bool     `yaml:"require_check"`
	Limits       yaml.Node
}

func (f *file) policy(chains chain.Networks) (*policy.Policy, error) {
	var p policy.Policy
	for i, wallet := range f.Wallets {
		party, err := wallet.Party.party(fmt.Sprintf("wallets[%d]", i), chains)
		if err != nil {
			return nil, err
		}
		p.Wallets = append(p.Wallets, party)
	}
	for i, trusted := range f.Trusted {
		party, err := trusted.party(fmt.Sprintf("trusted[%d]", i), chains)
		if err != nil {
			return nil, err
		}
		p.Trusted = append(p.Trusted, party)
	}
	for i, blocked := range f.Blocked {
		address, err := blocked.address(fmt.Sprintf("blocked[%d]", i))
		if err != nil {
			return nil, err
		}
		p.Blocked = append(p.Blocked, address)
	}
	return &p, nil
}

func (f partyFile) party(key string, chains chain.Networks) (party policy.Party, err error) {
	f.Address.line = cmp.Or(f.Address.line, f.Name.line)
	if party.Address, err = f.Address.address(key + ".address"); err != nil {
		return party, err
	}
	party.Name = verdict.Clean(f.Name.value, maxName)
	for _, name := range f.Chains {
		network := chains.Find(name.value)
		if network == nil {
			return party, name.errorf("%s.chains: %s is not among the chains, which are %s", key, verdict.Quote(name.value), chains)
		}
		party.Chains = append(party.Chains, network.ID)
	}
	return party, nil
}
