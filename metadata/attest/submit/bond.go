package submit

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

func (p *planner) readAmount(ctx context.Context, query chain.Query) (verdict.Amount, error) {
	answers, err := p.state.Ask(ctx, query)
	n, _ := answers[query].Number()
	return verdict.NewAmount(n), err
}

func (p *planner) balance(ctx context.Context, holder common.Address) (verdict.Amount, error) {
	return p.readAmount(ctx, chain.NewQuery(p.terms.token.Asset.Address(), "balanceOf(address)", chain.AddressWord(holder)))
}

func (p *planner) checkBondBalance(ctx context.Context) error {
	held, err := p.balance(ctx, p.attester())
	if err != nil || held.Cmp(p.terms.bond) >= 0 {
		return err
	}
	fix := "get the token, or use --sponsored"
	if p.isSponsored() {
		fix = "try later, or pay the bond yourself"
	}
	token := p.terms.token
	return fmt.Errorf("the bond is %s (token %s), and %s has %s: %s",
		token.Quantity(p.terms.bond), token.Asset.Address(), p.attester(), token.Quantity(held), fix)
}

// approve adds a step that lets a spender take a bond, unless it already may.
func (p *planner) approve(ctx context.Context, spender common.Address, bond verdict.Amount) error {
	token := p.terms.token.Asset.Address()
	query := chain.NewQuery(token, "allowance(address,address)", chain.AddressWord(p.From), chain.AddressWord(spender))
	allowance, err := p.readAmount(ctx, query)
	if err != nil {
		return err
	}
	if allowance.Cmp(bond) < 0 {
		p.addStep(call{
			what:      "Approve a bond of " + p.terms.token.Quantity(bond),
			to:        token,
			function:  "approve",
			arguments: []argument{addressArgument(spender), amountArgument(bond)},
		})
	}
	return nil
}
