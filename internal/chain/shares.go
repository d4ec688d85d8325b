package chain

import (
	"context"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Backing is what some shares of a token are worth in the asset behind them, by the token's own word.
type Backing struct {
	Asset  verdict.Token
	Shares verdict.Amount
	Worth  verdict.Amount
	// IsReceipt is set for a lender's receipt, which can be collateral for a loan.
	IsReceipt bool `json:",omitzero"`
}

// Of returns the worth of another number of shares, rounded up.
func (b Backing) Of(shares verdict.Amount) verdict.Amount {
	roundUp := b.Shares.Minus(verdict.AmountOf(1))
	return shares.Times(b.Worth).Plus(roundUp).Over(b.Shares)
}

// vaultAssetQuery asks an ERC-4626 vault for its asset.
func vaultAssetQuery(vault common.Address) Query {
	return NewQuery(vault, "asset()")
}

// receiptAssetQuery asks a lender's receipt token, such as Aave's, for its asset.
func receiptAssetQuery(receipt common.Address) Query {
	return NewQuery(receipt, "UNDERLYING_ASSET_ADDRESS()")
}

// depositedAssetQuery is receiptAssetQuery, and also knows that a market of Compound is its own receipt.
func (s *State) depositedAssetQuery(receipt common.Address) Query {
	if s.Network.Can(receipt, IssueReceipts) {
		return NewQuery(receipt, "baseToken()")
	}
	return receiptAssetQuery(receipt)
}

// worthQuery asks a vault what some of its shares are worth.
func worthQuery(vault verdict.Asset, shares verdict.Amount) Query {
	return NewQuery(vault.Address(), "convertToAssets(uint256)", NumberWord(shares.Big()))
}

// Backings returns the asset behind each of the tokens that is a share of one, for the given positive amounts.
// A share that gives no rate is worth one of its asset, as a lender's receipt is.
func (s *State) Backings(ctx context.Context, amounts map[verdict.Asset]verdict.Amount) (map[verdict.Asset]Backing, error) {
	underlying, err := s.underlyingAssets(ctx, slices.Collect(maps.Keys(amounts)))
	if err != nil {
		return nil, err
	}
	var toDescribe []verdict.Asset
	var queries []Query
	for share, asset := range underlying {
		toDescribe = append(toDescribe, share, asset)
		queries = append(queries, worthQuery(share, amounts[share]), s.depositedAssetQuery(share.Address()))
		// Asking these now leaves them in the cache for Tokens, which saves a round trip.
		queries = append(queries, s.TokenQueries(asset)...)
	}
	answers, err := s.Ask(ctx, queries...)
	if err != nil {
		return nil, err
	}
	tokens, err := s.Tokens(ctx, toDescribe...)
	if err != nil {
		return nil, err
	}
	backings := map[verdict.Asset]Backing{}
	for share, asset := range underlying {
		isReceipt := answers[s.depositedAssetQuery(share.Address())].Address() == asset.Address()
		backing := Backing{Asset: tokens[asset].Token, IsReceipt: isReceipt}
		worth, hasRate := answers[worthQuery(share, amounts[share])].Number()
		if hasRate {
			backing.Shares = amounts[share]
			backing.Worth = verdict.NewAmount(worth)
		} else {
			backing.Shares = oneToken(tokens[share].Token)
			backing.Worth = oneToken(tokens[asset].Token)
		}
		backings[share] = backing
	}
	return backings, nil
}

// ShareQueries ask a token whether it is a share of another asset.
func (s *State) ShareQueries(token verdict.Asset) []Query {
	return []Query{vaultAssetQuery(token.Address()), s.depositedAssetQuery(token.Address())}
}

// underlyingAssets returns the asset of each token that names one. If a token answers both as a vault and as a receipt, the vault's wins.
func (s *State) underlyingAssets(ctx context.Context, tokens []verdict.Asset) (map[verdict.Asset]verdict.Asset, error) {
	var queries []Query
	for _, token := range tokens {
		queries = append(queries, s.ShareQueries(token)...)
	}
	answers, err := s.Ask(ctx, queries...)
	if err != nil {
		return nil, err
	}
	underlying := map[verdict.Asset]verdict.Asset{}
	for _, token := range tokens {
		for _, query := range s.ShareQueries(token) {
			asset := verdict.Asset(answers[query].Address())
			if asset.IsToken() && asset != token {
				underlying[token] = asset
				break
			}
		}
	}
	return underlying, nil
}

// oneToken returns one token in base units, or one base unit if it gives no decimals.
func oneToken(token verdict.Token) verdict.Amount {
	units, known := verdict.DecimalAmount("1").Units(token)
	if !known {
		return verdict.AmountOf(1)
	}
	return verdict.NewAmount(units.Num())
}
