package chain

import (
	"bytes"
	"context"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

const maxSymbol = 24

// TokenInfo is what a token says about itself.
type TokenInfo struct {
	verdict.Token
	Supply *big.Int // nil when the contract gives none
	// These are as the contract gave them, to be examined and never shown.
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
	const permit2Bits = 160 // the narrowest type whose maximum is in common use
	switch amount := approval.Amount.Big(); approval.Kind {
	case verdict.OneNFT:
		return false
	case verdict.Operator:
		return amount.Sign() > 0
	default:
		return amount.BitLen() >= permit2Bits || t.Supply != nil && amount.Cmp(t.Supply) > 0
	}
}

type tokenQueries struct{ symbol, name, decimals, supply Query }

func queriesForToken(token common.Address) tokenQueries {
	return tokenQueries{NewQuery(token, "symbol()"), NewQuery(token, "name()"), NewQuery(token, "decimals()"), NewQuery(token, "totalSupply()")}
}

func (q tokenQueries) all() []Query { return []Query{q.symbol, q.name, q.decimals, q.supply} }

// Tokens describes assets, in one round trip.
func (s *State) Tokens(ctx context.Context, assets ...verdict.Asset) (map[verdict.Asset]TokenInfo, error) {
	var queries []Query
	for _, asset := range assets {
		if asset != verdict.Native {
			queries = append(queries, queriesForToken(asset.Address()).all()...)
		}
	}
	answers, err := s.Ask(ctx, queries...)
	if err != nil {
		return nil, err
	}
	tokens := map[verdict.Asset]TokenInfo{verdict.Native: {Token: s.Network.NativeToken()}}
	for _, asset := range assets {
		if asset == verdict.Native {
			continue
		}
		q := queriesForToken(asset.Address())
		info := TokenInfo{RawSymbol: answers[q.symbol].Text(), RawName: answers[q.name].Text()}
		info.Asset, info.Symbol = asset, verdict.Clean(info.RawSymbol, maxSymbol)
		if n, ok := answers[q.decimals].Number(); ok && n.BitLen() <= 8 {
			info.Decimals = new(uint8(n.Uint64()))
		}
		if n, ok := answers[q.supply].Number(); ok {
			info.Supply = n
		}
		tokens[asset] = info
	}
	return tokens, nil
}

// Text reads a string, or the bytes32 that early tokens such as MKR return. Of a
// string that is longer than an answer is kept, it gives the start.
func (a Answer) Text() string {
	if len(a) == 32 {
		return string(bytes.TrimRight(a, "\x00"))
	}
	offset, _ := a.Number()
	length, ok := a.Word(1).Number()
	if !ok || offset.Cmp(big.NewInt(32)) != 0 || !length.IsUint64() {
		return ""
	}
	return string(a[64:][:min(length.Uint64(), uint64(len(a)-64))])
}

// RightQuery asks how much of an owner's asset a spender may take or, of one NFT, who may.
func RightQuery(holder common.Address, right verdict.Approval) Query {
	contract, owner, spender := right.Asset.Address(), AddressWord(holder), AddressWord(right.Spender)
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
