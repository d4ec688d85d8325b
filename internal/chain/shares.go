package chain

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Backing is what some shares of a token are worth in the asset behind them, by the token's own word.
type Backing struct {
	Asset  verdict.Token
	Shares verdict.Amount
	Worth  verdict.Amount
}

// Of returns the worth of another number of shares, rounded up.
func (b Backing) Of(shares verdict.Amount) verdict.Amount {
	roundUp := b.Shares.Minus(verdict.AmountOf(1))
	return shares.Times(b.Worth).Plus(roundUp).Over(b.Shares)
}

// deposited is how a lender's receipt, such as Aave's, names its asset. A vault does so with asset().
func deposited(receipt common.Address) Query { return NewQuery(receipt, "UNDERLYING_ASSET_ADDRESS()") }

// Backings returns the asset behind each of the tokens that is a share of one, for the given positive amounts.
// A share that gives no rate is worth one of its asset, as a lender's receipt is.
func (s *State) Backings(ctx context.Context, amounts map[verdict.Asset]verdict.Amount) (map[verdict.Asset]Backing, error) {
	var queries []Query
	for token := range amounts {
		queries = append(queries, underlying(token.Address()), deposited(token.Address()))
	}
	answers, err := s.Ask(ctx, queries...)
	if err != nil {
		return nil, err
	}
	conversion := func(share verdict.Asset) Query {
		return NewQuery(share.Address(), "convertToAssets(uint256)", NumberWord(amounts[share].Big()))
	}
	behind := map[verdict.Asset]verdict.Asset{}
	var described []verdict.Asset
	queries = nil
	for token := range amounts {
		for _, query := range []Query{deposited(token.Address()), underlying(token.Address())} {
			if asset := verdict.Asset(answers[query].Address()); asset.IsToken() && asset != token {
				behind[token] = asset
			}
		}
		if asset, isShare := behind[token]; isShare {
			described = append(described, token, asset)
			queries = append(append(queries, conversion(token)), queriesForToken(asset.Address()).all()...)
		}
	}
	if answers, err = s.Ask(ctx, queries...); err != nil {
		return nil, err
	}
	tokens, err := s.Tokens(ctx, described...)
	if err != nil {
		return nil, err
	}
	backings := map[verdict.Asset]Backing{}
	for share, asset := range behind {
		backing := Backing{Asset: tokens[asset].Token, Shares: wholeOne(tokens[share].Token), Worth: wholeOne(tokens[asset].Token)}
		if worth, answered := answers[conversion(share)].Number(); answered {
			backing.Shares, backing.Worth = amounts[share], verdict.NewAmount(worth)
		}
		backings[share] = backing
	}
	return backings, nil
}

// wholeOne returns one token in base units, or one base unit if it gives no decimals.
func wholeOne(token verdict.Token) verdict.Amount {
	units, known := verdict.Whole("1").Units(token)
	if !known {
		return verdict.AmountOf(1)
	}
	return verdict.NewAmount(units.Num())
}
