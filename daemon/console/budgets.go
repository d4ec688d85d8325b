package console

import (
	"encoding/json"
	"math/big"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/policy"
	"github.com/clearwatch/clearwatch/store"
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
	current := c.Desk.Policy.Load()
	for _, party := range current.Wallets {
		uses, err := c.Store.Budgets(party.Address, time.Now())
		if err != nil {
			return nil, err
		}
		for _, limit := range current.Limits {
			unused := store.Budget{Account: limit.Wallet, ChainID: limit.ChainID, Asset: limit.Asset}
			if limit.Wallet == party.Address && limit.PerDay != "" && !slices.ContainsFunc(uses, func(u store.BudgetUse) bool { return u.Budget == unused }) {
				uses = append(uses, store.BudgetUse{Budget: unused})
			}
		}
		a := account{Party: party}
		for _, use := range uses {
			if network := c.Desk.Chains.ByID(use.ChainID); network != nil && party.On(use.ChainID) {
				limit, _ := current.LimitOn(network, party.Address, use.Asset)
				a.Budgets = append(a.Budgets, budgetOf(network, use, c.tokenOf(network, use), limit))
			}
		}
		list = append(list, a)
	}
	return list, nil
}

func budgetOf(network *chain.Network, use store.BudgetUse, token verdict.Token, limit policy.Limit) budget {
	b := budget{Chain: network.Name, Used: token.Quantity(use.Spent)}
	if use.Spent.Sign() == 0 {
		b.Used = "0 " + token.Name()
	}
	whole, ok := limit.PerDay.Units(token)
	switch quarter := use.Base.Share(1, 4); {
	case limit.PerDay != "":
		b.Limit = string(limit.PerDay) + " " + token.Name()
	case token.TokenID == nil && quarter.Sign() > 0:
		b.Limit, b.IsDefault, whole, ok = token.Quantity(quarter), true, quarter.Rat(), true
	}
	if ok && whole.Sign() > 0 {
		share, _ := new(big.Rat).Quo(use.Spent.Rat(), whole).Float64()
		b.Percent = int64(min(share, 10) * 100)
	}
	return b
}

// tokenOf takes a symbol and decimals from a verdict that spent the token, so that the page waits for no node.
func (c *Console) tokenOf(network *chain.Network, use store.BudgetUse) verdict.Token {
	if use.Asset == verdict.Native {
		return network.NativeToken()
	}
	var v verdict.Verdict
	if sealed, err := c.Store.Verdict(use.VerdictID); err == nil && json.Unmarshal(sealed, &v) == nil {
		for _, changes := range append(v.Effects.Others, verdict.AccountChanges{Changes: v.Effects.Changes}) {
			var tokens []verdict.Token
			for _, transfer := range changes.Transfers {
				tokens = append(tokens, transfer.Token)
			}
			for _, approval := range changes.Approvals {
				tokens = append(tokens, approval.Token)
			}
			if i := slices.IndexFunc(tokens, func(t verdict.Token) bool { return t.Asset == use.Asset }); i >= 0 {
				if tokens[i].TokenID != nil { // a collection counts in pieces
					return verdict.Token{Asset: use.Asset, Symbol: tokens[i].Symbol, Decimals: new(uint8(0))}
				}
				return tokens[i]
			}
		}
	}
	listed := network.Canonical(use.Asset.Address())
	return verdict.Token{Asset: use.Asset, Symbol: listed.Symbol, Decimals: listed.Decimals}
}
