package guard

import (
	"context"
	"maps"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// quotes is what one block says of some holdings, and of their assets.
type quotes struct {
	// balances lacks a token that does not tell.
	balances map[holding]verdict.Amount
	tokens   map[verdict.Asset]verdict.Token
	// prices has that of the wrapped coin under the coin.
	prices map[verdict.Asset]verdict.Price
}

func readQuotes(ctx context.Context, state *chain.State, holdings []holding) (quotes, error) {
	balances, err := readBalances(ctx, state, holdings)
	if err != nil {
		return quotes{}, err
	}
	isHeld := map[verdict.Asset]bool{}
	for _, held := range holdings {
		isHeld[held.asset] = true
	}
	described, err := describeAssets(ctx, state, slices.Collect(maps.Keys(isHeld)))
	described.balances = balances
	return described, err
}

func readBalances(ctx context.Context, state *chain.State, holdings []holding) (map[holding]verdict.Amount, error) {
	var reads chain.Reads
	for _, held := range holdings {
		if held.asset.IsToken() {
			reads.Queries = append(reads.Queries, held.query())
		} else {
			reads.Accounts = append(reads.Accounts, held.account)
		}
	}
	values, err := state.Read(ctx, reads)
	if err != nil {
		return nil, err
	}
	balances := map[holding]verdict.Amount{}
	for _, held := range holdings {
		if !held.asset.IsToken() {
			balances[held] = verdict.NewAmount(values.Accounts[held.account].Balance)
		} else if balance, hasAnswered := values.Answers[held.query()].Number(); hasAnswered {
			balances[held] = verdict.NewAmount(balance)
		}
	}
	return balances, nil
}

// describeAssets reads the quotes that are not about any one account.
func describeAssets(ctx context.Context, state *chain.State, assets []verdict.Asset) (quotes, error) {
	infos, err := state.Tokens(ctx, assets...)
	if err != nil {
		return quotes{}, err
	}
	prices, err := state.Prices(ctx, assets...)
	if err != nil {
		return quotes{}, err
	}
	described := quotes{tokens: map[verdict.Asset]verdict.Token{}, prices: map[verdict.Asset]verdict.Price{}}
	for asset, info := range infos {
		described.tokens[asset] = info.Token
	}
	for _, price := range prices {
		described.prices[price.Asset] = price
	}
	return described, nil
}
