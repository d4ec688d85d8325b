package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/verdict"
)

// scopeFile has the keys that say what one wallet or Safe may deal with.
type scopeFile struct {
	// Protocols is nil if the key is left out, which allows all. An empty list allows none.
	Protocols   *texts
	Trusted     []trustedFile
	OnlyTrusted bool `yaml:"only_trusted"`
}

// read adds the wallet's scope to the policy, if it has one.
func (f scopeFile) read(into *policy.Policy, key string, wallet policy.Party, chains chain.Networks) error {
	barred, err := f.barredProtocols(key)
	if err != nil {
		return err
	}
	scope := policy.Scope{Wallet: wallet, OnlyTrusted: f.OnlyTrusted, BarredProtocols: barred}
	for i, trusted := range f.Trusted {
		party, err := trusted.party(fmt.Sprintf("%s.trusted[%d]", key, i), chains)
		if err != nil {
			return err
		}
		scope.Trusted = append(scope.Trusted, party)
	}
	if scope.OnlyTrusted || len(scope.Trusted) > 0 || len(barred) > 0 {
		into.Scopes = append(into.Scopes, scope)
	}
	return nil
}

func (f scopeFile) barredProtocols(key string) ([]string, error) {
	if f.Protocols == nil {
		return nil, nil
	}
	known := protocols.Names()
	barred := slices.Clone(known)
	for _, given := range *f.Protocols {
		name := strings.ToLower(given.value)
		if !slices.Contains(known, name) {
			return nil, given.errorf("%s.protocols: %s is none of %s; tokens, Permit2, Safes, accounts and multicall need no entry",
				key, verdict.Quote(given.value), strings.Join(known, ", "))
		}
		barred = slices.DeleteFunc(barred, func(other string) bool { return other == name })
	}
	return barred, nil
}
