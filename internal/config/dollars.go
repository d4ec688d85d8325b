package config

import (
	"cmp"
	"strings"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
)

func (f limitFile) isInDollars() bool { return strings.EqualFold(f.Asset.value, "usd") }

// readDollars makes the one limit that covers all of a wallet's priced assets, on all chains.
func (f limitFile) readDollars(into *policy.Policy, key string, wallet policy.Party, chains chain.Networks) error {
	perRequest, requestErr := f.PerRequest.whole(key + ".per_request")
	perDay, dayErr := f.PerDay.whole(key + ".per_day")
	perWeek, weekErr := f.PerWeek.whole(key + ".per_week")
	hardCap, capErr := f.HardCap.whole(key + ".hard_cap")
	if err := cmp.Or(requestErr, dayErr, weekErr, capErr); err != nil {
		return err
	}
	if cmp.Or(perRequest, perDay, perWeek, hardCap) == "" {
		return f.Asset.errorf("%s: it needs per_request, per_day, per_week or hard_cap", key)
	}
	if _, hasLimit := into.DollarLimitOn(wallet.Address); hasLimit {
		return f.Asset.errorf("%s: the wallet already has a usd limit, which covers all of its chains", key)
	}
	for _, network := range chains {
		if _, isListed := network.Listed("usd"); isListed && wallet.On(network.ID) {
			return f.Asset.errorf("%s.asset: usd means dollars, but is also a symbol on %s; give that token another", key, network.Name)
		}
	}
	into.DollarLimits = append(into.DollarLimits, policy.DollarLimit{
		Wallet: wallet.Address, PerRequest: perRequest, PerDay: perDay, PerWeek: perWeek, HardCap: hardCap,
	})
	return nil
}
