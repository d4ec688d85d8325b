package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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

type trustedFile struct {
	Party    partyFile `yaml:",inline"`
	Delegate bool
}

type guardedFile struct {
	Party   partyFile `yaml:",inline"`
	Limits  []limitFile
	PauseOn text      `yaml:"pause_on"`
	Scope   scopeFile `yaml:",inline"`
}

type walletFile struct {
	Guarded      guardedFile `yaml:",inline"`
	RequireCheck *bool       `yaml:"require_check"`
	BoundBy      text        `yaml:"bound_by"`
}

type safeFile struct {
	Guarded guardedFile `yaml:",inline"`
	Poll    text
}

type limitFile struct {
	Asset      text
	PerRequest text `yaml:"per_request"`
	PerDay     text `yaml:"per_day"`
	PerWeek    text `yaml:"per_week"`
	HardCap    text `yaml:"hard_cap"`
}

func (f *file) readParties(into *policy.Policy, chains chain.Networks) error {
	for i, wallet := range f.Wallets {
		party, err := wallet.Guarded.read(into, fmt.Sprintf("wallets[%d]", i), chains)
		if err != nil {
			return err
		}
		party.RequireCheck = wallet.RequireCheck == nil || *wallet.RequireCheck
		party.BoundBy = policy.Binding(wallet.BoundBy.value)
		if !slices.Contains([]policy.Binding{"", policy.ByGate, policy.BySigner}, party.BoundBy) {
			return wallet.BoundBy.errorf("wallets[%d].bound_by must be gate or signer", i)
		}
		into.Wallets = append(into.Wallets, party)
	}
	for i, safe := range f.Safes {
		party, err := safe.Guarded.read(into, fmt.Sprintf("safes[%d]", i), chains)
		if err != nil {
			return err
		}
		party.Safe = true
		party.Poll, err = safe.Poll.duration(fmt.Sprintf("safes[%d].poll", i), 30*time.Second)
		if err != nil {
			return err
		}
		into.Wallets = append(into.Wallets, party)
	}
	for i, trusted := range f.Trusted {
		party, err := trusted.party(fmt.Sprintf("trusted[%d]", i), chains)
		if err != nil {
			return err
		}
		into.Trusted = append(into.Trusted, party)
	}
	return f.readBlocked(into)
}

// readBlocked needs the policy's wallets and trusted parties, since none of them may be blocked.
func (f *file) readBlocked(into *policy.Policy) error {
	allowed := slices.Concat(into.Wallets, into.TrustedByAny())
	for i, blocked := range f.Blocked {
		address, err := blocked.address(fmt.Sprintf("blocked[%d]", i))
		if err != nil {
			return err
		}
		if slices.ContainsFunc(allowed, func(party policy.Party) bool { return party.Address == address }) {
			return blocked.errorf("blocked[%d]: %s is also a wallet, or trusted; take it off one of the lists", i, address)
		}
		into.Blocked = append(into.Blocked, address)
	}
	return nil
}

func (f partyFile) party(key string, chains chain.Networks) (party policy.Party, err error) {
	// An address that is missing has no line of its own.
	f.Address.line = cmp.Or(f.Address.line, f.Name.line)
	party.Address, err = f.Address.address(key + ".address")
	if err != nil {
		return party, err
	}
	party.Name = verdict.Clean(f.Name.value, maxName)
	party.Chains, err = f.Chains.chainIDs(key, chains)
	return party, err
}

func (f trustedFile) party(key string, chains chain.Networks) (policy.Party, error) {
	party, err := f.Party.party(key, chains)
	party.Delegate = f.Delegate
	return party, err
}

// read returns the entry's party, and adds its limits and its scope to the policy.
func (f guardedFile) read(into *policy.Policy, key string, chains chain.Networks) (policy.Party, error) {
	party, err := f.Party.party(key, chains)
	if err != nil {
		return party, err
	}
	party.PauseOn, err = f.pauseTrigger(key)
	if err != nil {
		return party, err
	}
	for i, limit := range f.Limits {
		if err := limit.read(into, fmt.Sprintf("%s.limits[%d]", key, i), party, chains); err != nil {
			return party, err
		}
	}
	return party, f.Scope.read(into, key, party, chains)
}

func (f guardedFile) pauseTrigger(key string) (policy.PauseTrigger, error) {
	trigger := policy.PauseTrigger(strings.ToLower(f.PauseOn.value))
	switch trigger {
	case "", "off":
		return "", nil
	case policy.OnBreach, policy.OnReject:
		return trigger, nil
	default:
		return "", f.PauseOn.errorf("%s.pause_on: it must be off, breach or reject", key)
	}
}

// read makes a limit for each of the wallet's chains that has the asset.
func (f limitFile) read(into *policy.Policy, key string, wallet policy.Party, chains chain.Networks) error {
	if f.isInDollars() {
		return f.readDollars(into, key, wallet, chains)
	}
	if f.PerWeek.value != "" {
		return f.PerWeek.errorf("%s.per_week: only a limit with asset: usd can have it", key)
	}
	perRequest, requestErr := f.PerRequest.whole(key + ".per_request")
	perDay, dayErr := f.PerDay.whole(key + ".per_day")
	hardCap, capErr := f.HardCap.whole(key + ".hard_cap")
	if err := cmp.Or(requestErr, dayErr, capErr); err != nil {
		return err
	}
	hasAmount := perRequest != "" || perDay != "" || hardCap != ""
	if f.Asset.value == "" || !hasAmount {
		return cmp.Or(f.Asset, f.PerDay, f.PerRequest).errorf("%s: it needs an asset, and per_request, per_day or hard_cap", key)
	}
	var assetErr error
	countBefore := len(into.Limits)
	for _, network := range chains {
		if !wallet.On(network.ID) {
			continue
		}
		asset, err := request.Asset(f.Asset.value, network)
		if err != nil {
			assetErr = err
			continue
		}
		if existing, ok := into.LimitOn(network, wallet.Address, asset); ok && existing.Asset == asset {
			return f.Asset.errorf("%s: the wallet already has a limit for this asset on %s", key, network.Name)
		}
		into.Limits = append(into.Limits, policy.Limit{
			Wallet:     wallet.Address,
			ChainID:    network.ID,
			Asset:      asset,
			PerRequest: perRequest,
			PerDay:     perDay,
			HardCap:    hardCap,
		})
	}
	if len(into.Limits) == countBefore {
		return f.Asset.errorf("%s.asset: %w", key, assetErr)
	}
	return nil
}
