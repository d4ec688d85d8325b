package chain

import (
	"context"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// maxSymbol is the most characters of a symbol that are shown.
const maxSymbol = 24

// TokenInfo is what a token says about itself. Callers must not change it.
type TokenInfo struct {
	verdict.Token
	Supply *big.Int // nil when the contract gives none
	// RawSymbol and RawName are as the contract gave them. They are to be examined, and never shown.
	RawSymbol, RawName string
}

// Describe gives a token of this contract its symbol and decimals.
func (t TokenInfo) Describe(token verdict.Token) verdict.Token {
	if token.TokenID != nil {
		return t.Item(*token.TokenID)
	}
	return t.Token
}

// Unlimited reports whether an approval is too large to be a real budget. It
// goes by size, since a match on the maximum is dodged by asking for one less.
func (t TokenInfo) Unlimited(approval verdict.Approval) bool {
	// Permit2's uint160 is the narrowest type whose maximum is in common use.
	const permit2Bits = 160
	amount := approval.Amount.Big()
	switch approval.Kind {
	case verdict.OneNFT:
		return false
	case verdict.Operator:
		return amount.Sign() > 0
	default:
		exceedsSupply := t.Supply != nil && amount.Cmp(t.Supply) > 0
		return exceedsSupply || amount.BitLen() >= permit2Bits
	}
}

// tokenQueries are the questions that describe a token.
type tokenQueries struct{ symbol, name, decimals, supply Query }

func queriesForToken(token common.Address) tokenQueries {
	return tokenQueries{
		symbol:   NewQuery(token, "symbol()"),
		name:     NewQuery(token, "name()"),
		decimals: NewQuery(token, "decimals()"),
		supply:   NewQuery(token, "totalSupply()"),
	}
}

func (q tokenQueries) all() []Query { return []Query{q.symbol, q.name, q.decimals, q.supply} }

// TokenQueries returns what Tokens asks about an asset.
func (s *State) TokenQueries(asset verdict.Asset) []Query {
	if asset == verdict.Native {
		return s.PriceQueries(asset)
	}
	return append(queriesForToken(asset.Address()).all(), s.PriceQueries(asset)...)
}

// Tokens describes assets, in one round trip.
func (s *State) Tokens(ctx context.Context, assets ...verdict.Asset) (map[verdict.Asset]TokenInfo, error) {
	tokens := map[verdict.Asset]TokenInfo{verdict.Native: {Token: s.Network.NativeToken()}}
	var queries []Query
	for _, asset := range assets {
		if info, isCached := s.cache.tokens.Get(asset); isCached {
			tokens[asset] = info
		} else {
			queries = append(queries, s.TokenQueries(asset)...)
		}
	}
	answers, err := s.Ask(ctx, queries...)
	if err != nil {
		return nil, err
	}
	for _, asset := range assets {
		if _, isKnown := tokens[asset]; !isKnown {
			tokens[asset] = tokenInfoOf(asset, answers)
			s.cache.tokens.Add(asset, tokens[asset])
		}
	}
	return tokens, nil
}

func tokenInfoOf(asset verdict.Asset, answers map[Query]Answer) TokenInfo {
	queries := queriesForToken(asset.Address())
	info := TokenInfo{RawSymbol: answers[queries.symbol].Text(), RawName: answers[queries.name].Text()}
	info.Asset = asset
	info.Symbol = verdict.Clean(info.RawSymbol, maxSymbol)
	if decimals, ok := answers[queries.decimals].Number(); ok && decimals.BitLen() <= 8 {
		info.Decimals = new(uint8(decimals.Uint64()))
	}
	if supply, ok := answers[queries.supply].Number(); ok {
		info.Supply = supply
	}
	return info
}

// RightQuery asks how much of an owner's asset a spender may take. For one NFT, it asks who may take it.
func RightQuery(holder common.Address, right verdict.Approval) Query {
	contract := right.Asset.Address()
	owner := AddressWord(holder)
	spender := AddressWord(right.Spender)
	switch right.Kind {
	case verdict.OneNFT:
		return NewQuery(contract, "getApproved(uint256)", NumberWord(right.TokenID.Big()))
	case verdict.Operator:
		return NewQuery(contract, "isApprovedForAll(address,address)", owner, spender)
	case verdict.Permit2Allowance, verdict.Permit2Transfer:
		return NewQuery(Permit2, "allowance(address,address,address)", owner, AddressWord(contract), spender)
	default:
		return NewQuery(contract, "allowance(address,address)", owner, spender)
	}
}
