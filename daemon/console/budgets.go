package console

import (
	"math/big"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// account is a wallet or a Safe, and its budgets.
type account struct {
	policy.Party
	Budgets []budget
}

type budget struct {
	Chain, Used string
	Limit       string // empty if it has none
	IsDefault   bool
	Percent     int64
}

func (c *Console) accounts() (list []account, _ error) {
	current := c.Service.Policy()
	for _, party := range current.Wallets {
		usages, err := c.Service.Budgets(party.Address)
		if err != nil {
			return nil, err
		}
		for _, limit := range current.Limits {
			var unused ledger.Usage
			unused.Budget = ledger.Budget{Account: limit.Wallet, ChainID: limit.ChainID, Asset: limit.Asset}
			isListed := slices.ContainsFunc(usages, func(u ledger.Usage) bool { return u.Budget == unused.Budget })
			if limit.Wallet == party.Address && limit.PerDay != "" && !isListed {
				usages = append(usages, unused)
			}
		}
		a := account{Party: party}
		for _, usage := range usages {
			if network := c.Service.Chains().ByID(usage.Budget.ChainID); network != nil && party.On(network.ID) {
				a.Budgets = append(a.Budgets, budgetOf(network, current, usage))
			}
		}
		list = append(list, a)
	}
	return list, nil
}

func budgetOf(network *chain.Network, current *policy.Policy, usage ledger.Usage) budget {
	token := tokenOf(network, usage)
	limit, _ := current.LimitOn(network, usage.Budget.Account, usage.Budget.Asset)
	b := budget{Chain: network.Name, Used: token.Quantity(usage.Counted())}
	if usage.Counted().Sign() == 0 {
		b.Used = "0 " + token.Name()
	}
	if usage.Budget.Fees {
		limit.PerDay = current.FeeCapOn(network).Daily()
		b.Used += " in fees"
	}
	whole, ok := limit.PerDay.Units(token)
	switch quarter := usage.Base.Share(1, 4); {
	case limit.PerDay != "":
		b.Limit = string(limit.PerDay) + " " + token.Name()
	case usage.Token.TokenID == nil && quarter.Sign() > 0:
		b.Limit, b.IsDefault, whole, ok = token.Quantity(quarter), true, quarter.Rat(), true
	}
	if ok && whole.Sign() > 0 {
		share, _ := new(big.Rat).Quo(usage.Counted().Rat(), whole).Float64()
		b.Percent = int64(min(share, 10) * 100)
	}
	return b
}

// tokenOf takes a symbol and decimals from the ledger, so that the page waits for no node.
func tokenOf(network *chain.Network, usage ledger.Usage) verdict.Token {
	asset, token := usage.Budget.Asset, usage.Token
	switch {
	case asset == verdict.Native:
		return network.NativeToken()
	case token.TokenID != nil: // a collection counts in pieces
		return verdict.Token{Asset: asset, Symbol: token.Symbol, Decimals: new(uint8(0))}
	case token.Decimals != nil:
		return token
	}
	listed := network.Canonical(asset.Address())
	return verdict.Token{Asset: asset, Symbol: listed.Symbol, Decimals: listed.Decimals}
}
