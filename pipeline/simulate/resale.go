package simulate

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const maxResales = 4

// resell sends each unlisted token that was just bought back to the pool that it
// came from. Any sale starts with that, and it is there that a honeypot says no.
// A token that was minted is a receipt, and may well not be transferable.
func (s *simulation) resell(
	ctx context.Context, p plan, newEngine engineMaker, first engine, result *job.Simulation,
) (unsellable []job.Unsellable, _ error) {
	tried := 0
	for _, account := range result.Accounts {
		if !slices.ContainsFunc(account.Assets, func(change verdict.AssetChange) bool { return change.Delta.Sign() < 0 }) {
			continue // a gift was not bought
		}
		for _, bought := range account.Assets {
			i := slices.IndexFunc(account.Transfers, func(t verdict.Transfer) bool { return t.Key() == bought.Key() && t.To == account.Account })
			if bought.Delta.Sign() <= 0 || bought.Asset == verdict.Native || bought.TokenID != nil || s.trusts(bought.Asset.Address()) ||
				i < 0 || account.Transfers[i].From == (common.Address{}) {
				continue
			}
			if tried++; tried > maxResales {
				return nil, fmt.Errorf("it buys more than the limit of %d unlisted tokens", maxResales)
			}
			why, err := s.sell(ctx, p, newEngine, first, verdict.Transfer{Token: bought.Token, From: account.Account, To: s.poolOf(result.Moves, account.Transfers[i]), Amount: bought.Delta})
			if err != nil {
				return nil, err
			}
			if why != "" {
				unsellable = append(unsellable, job.Unsellable{Token: bought.Token, Why: why})
			}
		}
	}
	return unsellable, nil
}

// poolOf looks past a router that only handed a token on.
func (s *simulation) poolOf(moves []verdict.Transfer, delivery verdict.Transfer) common.Address {
	for _, move := range moves {
		if move.Key() == delivery.Key() && move.To == delivery.From && move.From != (common.Address{}) && !s.watches(move.From) && s.trusts(delivery.From) {
			return move.From
		}
	}
	return delivery.From
}

func (s *simulation) sell(ctx context.Context, p plan, newEngine engineMaker, first engine, sale verdict.Transfer) (string, error) {
	data := chain.Calldata("transfer(address,uint256)", chain.AddressWord(sale.To), chain.NumberWord(sale.Amount.Big()))
	p.steps = append(slices.Clone(p.steps), s.step(sale.From, verdict.BatchCall{To: new(sale.Asset.Address()), Data: data}))
	second := newEngine(p, s.nextBlock())
	run, err := second.run(ctx)
	if err != nil {
		return "", err
	}
	if run.failure != "" {
		return run.failure, nil
	}
	pool := balance{sale.Token, verdict.ERC20, sale.To}
	var held [2]verdict.Amount
	for i, e := range []engine{first, second} {
		answers, err := e.compare(ctx, []chain.Query{pool.query()})
		if err != nil {
			return "", err
		}
		held[i], _ = pool.read(answers.after[pool.query()])
	}
	if held[1].Minus(held[0]).Cmp(sale.Amount.Share(1, 2)) < 0 {
		return "less than half of it reaches the pool", nil
	}
	return "", nil
}
