package config

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

const maxName = 40

type partyFile struct {
	Name, Address text
	Chains        texts
}

type guardedFile struct {
	Party  partyFile `yaml:",inline"`
	Limits []limitFile
}

type walletFile struct {
	Guarded      guardedFile `yaml:",inline"`
	RequireCheck *bool       `yaml:"require_check"`
}

type safeFile struct {
	Guarded guardedFile `yaml:",inline"`
	Poll    text
}

type limitFile struct {
	Asset      text
	PerRequest text `yaml:"per_request"`
	PerDay     text `yaml:"per_day"`
	HardCap    text `yaml:"hard_cap"`
}

func (f *file) readParties(p *policy.Policy, chains chain.Networks) error {
	for i, wallet := range f.Wallets {
		party, err := wallet.Guarded.read(p, fmt.Sprintf("wallets[%d]", i), chains)
		if party.RequireCheck = wallet.RequireCheck == nil || *wallet.RequireCheck; err != nil {
			return err
		}
		p.Wallets = append(p.Wallets, party)
	}
	for i, safe := range f.Safes {
		party, err := safe.Guarded.read(p, fmt.Sprintf("safes[%d]", i), chains)
		poll, pollErr := safe.Poll.duration(fmt.Sprintf("safes[%d].poll", i), 30*time.Second)
		if party.Safe, party.Poll = true, poll; err != nil || pollErr != nil {
			return cmp.Or(err, pollErr)
		}
		p.Wallets = append(p.Wallets, party)
	}
	for i, trusted := range f.Trusted {
		party, err := trusted.party(fmt.Sprintf("trusted[%d]", i), chains)
		if err != nil {
			return err
		}
		p.Trusted = append(p.Trusted, party)
	}
	for i, blocked := range f.Blocked {
		address, err := blocked.address(fmt.Sprintf("blocked[%d]", i))
		if err != nil {
			return err
		}
		if slices.ContainsFunc(slices.Concat(p.Wallets, p.Trusted), func(party policy.Party) bool { return party.Address == address }) {
			return blocked.errorf("blocked[%d]: %s is also a wallet, or trusted; take it off one of the lists", i, address)
		}
		p.Blocked = append(p.Blocked, address)
	}
	return nil
}

func (f partyFile) party(key string, chains chain.Networks) (party policy.Party, err error) {
	f.Address.line = cmp.Or(f.Address.line, f.Name.line)
	if party.Address, err = f.Address.address(key + ".address"); err != nil {
		return party, err
	}
	party.Name = verdict.Clean(f.Name.value, maxName)
	party.Chains, err = f.Chains.chainIDs(key, chains)
	return party, err
}

// read adds the entry's limits to the policy.
func (f guardedFile) read(p *policy.Policy, key string, chains chain.Networks) (policy.Party, error) {
	party, err := f.Party.party(key, chains)
	for i, limit := range f.Limits {
		if err == nil {
			err = limit.read(p, fmt.Sprintf("%s.limits[%d]", key, i), party, chains)
		}
	}
	return party, err
}

// read makes a limit for each of the wallet's chains that has the asset.
func (f limitFile) read(p *policy.Policy, key string, wallet policy.Party, chains chain.Networks) error {
	perRequest, requestErr := f.PerRequest.whole(key + ".per_request")
	perDay, dayErr := f.PerDay.whole(key + ".per_day")
	hardCap, capErr := f.HardCap.whole(key + ".hard_cap")
	if err := cmp.Or(requestErr, dayErr, capErr); err != nil {
		return err
	}
	if f.Asset.value == "" || perRequest+perDay+hardCap == "" {
		return cmp.Or(f.Asset, f.PerDay, f.PerRequest).errorf("%s: it needs an asset, and per_request, per_day or hard_cap", key)
	}
	var unknown error
	before := len(p.Limits)
	for _, network := range chains {
		asset, err := request.Asset(f.Asset.value, network)
		if !wallet.On(network.ID) {
			continue
		}
		if err != nil {
			unknown = err
			continue
		}
		if existing, ok := p.LimitOn(network, wallet.Address, asset); ok && existing.Asset == asset {
			return f.Asset.errorf("%s: the wallet already has a limit for this asset on %s", key, network.Name)
		}
		p.Limits = append(p.Limits, policy.Limit{Wallet: wallet.Address, ChainID: network.ID, Asset: asset, PerRequest: perRequest, PerDay: perDay, HardCap: hardCap})
	}
	if len(p.Limits) == before {
		return f.Asset.errorf("%s.asset: %w", key, unknown)
	}
	return nil
}
