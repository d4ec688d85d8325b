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

// budget is how much of one asset an account has used on one chain, in words.
type budget struct {
	Chain     string
	Used      string
	Limit     string // empty if it has none
	IsDefault bool
	Percent   int64
}

func (c *Console) accounts() ([]account, error) {
	current := c.Service.Policy()
	var accounts []account
	for _, party := range current.Wallets {
		usages, err := c.Service.Budgets(party.Address)
		if err != nil {
			return nil, err
		}
		budgets, err := c.dollarBudgets(current, party)
		if err != nil {
			return nil, err
		}
		for _, usage := range withUnusedLimits(usages, current, party) {
			network := c.Service.Chains().ByID(usage.Budget.ChainID)
			if network != nil && party.On(network.ID) {
				budgets = append(budgets, budgetOf(network, current, usage))
			}
		}
		accounts = append(accounts, account{Party: party, Budgets: budgets})
	}
	return accounts, nil
}

// withUnusedLimits adds an empty usage for each of a wallet's daily limits that the ledger has nothing on, so that it is shown too.
func withUnusedLimits(usages []ledger.Usage, current *policy.Policy, wallet policy.Party) []ledger.Usage {
	for _, limit := range current.Limits {
		if limit.Wallet != wallet.Address || limit.PerDay == "" {
			continue
		}
		var unused ledger.Usage
		unused.Budget = ledger.Budget{Account: limit.Wallet, ChainID: limit.ChainID, Asset: limit.Asset}
		isListed := slices.ContainsFunc(usages, func(usage ledger.Usage) bool { return usage.Budget == unused.Budget })
		if !isListed {
			usages = append(usages, unused)
		}
	}
	return usages
}

func budgetOf(network *chain.Network, current *policy.Policy, usage ledger.Usage) budget {
	token := tokenOf(network, usage)
	limit, _ := current.LimitOn(network, usage.Budget.Account, usage.Budget.Asset)
	shown := budget{Chain: network.Name, Used: token.Quantity(usage.Counted())}
	if usage.Counted().Sign() == 0 {
		shown.Used = "0 " + token.Name()
	}
	if usage.Budget.Fees {
		limit.PerDay = current.FeeCapOn(network).Daily()
		shown.Used += " in fees"
	}
	// With no limit in the policy, a fungible asset has a quarter of what the account holds.
	defaultLimit := usage.Base.Share(1, 4)
	dollarLimit, _ := current.DollarLimitOn(usage.Budget.Account)
	isHeldToDollars := dollarLimit.ReplacesDefault() && usage.Price.USD != ""
	switch {
	case limit.PerDay != "":
		shown.Limit = string(limit.PerDay) + " " + token.Name()
		if units, ok := limit.PerDay.Units(token); ok {
			shown.Percent = percentOf(usage.Counted().Rat(), units)
		}
	case usage.Token.TokenID == nil && defaultLimit.Sign() > 0 && !isHeldToDollars:
		if usage.Lost().Cmp(usage.Counted()) < 0 {
			shown.Used = token.Quantity(usage.Lost()) + " lost"
		}
		shown.Limit = token.Quantity(defaultLimit)
		shown.IsDefault = true
		shown.Percent = percentOf(usage.Lost().Rat(), defaultLimit.Rat())
	}
	return shown
}

// percentOf returns at most 1,000, and 0 for a limit of nothing.
func percentOf(used, limit *big.Rat) int64 {
	if limit.Sign() <= 0 {
		return 0
	}
	share, _ := new(big.Rat).Quo(used, limit).Float64()
	return int64(min(share, 10) * 100)
}

// tokenOf takes a symbol and decimals from the ledger, so that the page waits for no node.
func tokenOf(network *chain.Network, usage ledger.Usage) verdict.Token {
	asset := usage.Budget.Asset
	token := usage.Token
	switch {
	case asset == verdict.Native:
		return network.NativeToken()
	case token.TokenID != nil:
		// A collection is counted in whole pieces.
		return verdict.Token{Asset: asset, Symbol: token.Symbol, Decimals: new(uint8(0))}
	case token.Decimals != nil:
		return token
	}
	listed := network.Canonical(asset.Address())
	return verdict.Token{Asset: asset, Symbol: listed.Symbol, Decimals: listed.Decimals}
}
