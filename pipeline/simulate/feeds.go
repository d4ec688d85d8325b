package simulate

import (
	"context"
	"maps"
	"slices"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// readPrices returns the prices of all that a request names or moves. They are those of
// the pinned block, and never of the state that the request leaves, which it could have bent.
func (s Stage) readPrices(ctx context.Context, f *facts, result *job.Simulation) ([]verdict.Price, error) {
	assets := slices.Concat(assetsNamed(f.job.Meaning), assetsMoved(result))
	if f.subject.Concerns != nil {
		// The transaction may fill an order that pays in the coin, which its receipt does not show.
		assets = append(assets, verdict.Native)
	}
	slices.SortFunc(assets, func(a, b verdict.Asset) int { return a.Address().Cmp(b.Address()) })
	prices, err := f.state.Prices(ctx, assets...)
	if err != nil {
		return nil, err
	}
	for _, exchange := range f.job.Meaning.Exchanges {
		for _, receipt := range exchange.Gets {
			abroad, err := s.priceAbroad(ctx, f.state, receipt)
			if err != nil {
				return nil, err
			}
			if abroad != nil && !slices.Contains(prices, *abroad) {
				prices = append(prices, *abroad)
			}
		}
	}
	return prices, nil
}

func assetsNamed(meaning job.Meaning) []verdict.Asset {
	var assets []verdict.Asset
	for _, transfer := range meaning.Transfers {
		assets = append(assets, transfer.Asset)
	}
	for _, grant := range meaning.Grants {
		assets = append(assets, grant.Asset)
	}
	for _, ceiling := range meaning.Ceilings {
		assets = append(assets, ceiling.Asset)
	}
	for _, deposit := range meaning.Deposits {
		if deposit.TradedFor != nil {
			assets = append(assets, deposit.Asset, deposit.TradedFor.Asset)
		}
	}
	for _, refund := range meaning.Refunds {
		assets = append(assets, refund.Token.Asset)
	}
	for _, exchange := range meaning.Exchanges {
		for _, outlay := range exchange.Gives {
			assets = append(assets, outlay.Asset)
		}
		for _, receipt := range exchange.Gets {
			assets = append(assets, receipt.Asset)
		}
	}
	if slices.ContainsFunc(meaning.Readings, func(r job.Reading) bool { return r.Value.Sign() > 0 }) {
		assets = append(assets, verdict.Native)
	}
	return assets
}

func assetsMoved(result *job.Simulation) []verdict.Asset {
	var assets []verdict.Asset
	for _, move := range result.Moves {
		assets = append(assets, move.Asset)
	}
	for _, token := range shownTokens(result) {
		assets = append(assets, token.Asset)
	}
	for _, bound := range result.Bounds {
		for _, exposure := range bound.Allowances {
			assets = append(assets, exposure.Asset)
		}
	}
	// A balance that was read but did not change can still be booked.
	for _, held := range result.Holdings {
		if held.Asset.IsToken() {
			assets = append(assets, held.Asset)
		}
	}
	for backing := range maps.Values(result.Backings) {
		assets = append(assets, backing.Asset.Asset)
	}
	return assets
}

// priceAbroad prices a built-in token of another chain by this chain's feed of the same asset,
// so that the other chain need not be asked. It returns nil if there is no such feed.
func (s Stage) priceAbroad(ctx context.Context, state *chain.State, receipt job.Receipt) (*verdict.Price, error) {
	here := state.Network
	there := chain.BuiltIn(receipt.ChainID)
	if there == nil || there.ID == here.ID || there.Testnet != here.Testnet {
		return nil, nil
	}
	token := there.NativeToken()
	if there.Unwrapped(receipt.Asset) != verdict.Native {
		listed := there.Canonical(receipt.Asset.Address())
		token = verdict.Token{Symbol: listed.Symbol, Decimals: listed.Decimals}
	}
	namesake, isListed := here.Listed(token.Symbol)
	if !isListed {
		// Where ETH is not the coin, it is listed as WETH.
		namesake, isListed = here.Listed("W" + token.Symbol)
	}
	if !isListed || token.Decimals == nil {
		return nil, nil
	}
	prices, err := state.Prices(ctx, namesake)
	if len(prices) == 0 {
		return nil, err
	}
	price := prices[0]
	price.ChainID = there.ID
	price.Asset = receipt.Asset
	price.Decimals = *token.Decimals
	// What has no feed on its own chain can leave there uncounted, so it counts for nothing when it arrives.
	if client, isConfigured := s.Chains[there.ID]; isConfigured {
		_, hasFeed := client.Network.PriceFeedOf(receipt.Asset)
		price.UpperBound = price.UpperBound || !hasFeed
	}
	return &price, nil
}
