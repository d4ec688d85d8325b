package metadata

import (
	"cmp"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
)

func (t TokenInfo) quantity(n *big.Int) string { return scaled(n, int(t.Decimals)) + " " + t.Symbol }

func (r *renderer) unknownAmount(n *big.Int, token *common.Address) Field {
	return Field{Value: r.env.UnknownAmount(n, token), Address: token, UnknownToken: true}
}

// token asks the Env, and falls back on what the descriptor says of its own contract.
func (r *renderer) token(chainID uint64, address common.Address) (TokenInfo, bool) {
	info, ok := r.env.Token(chainID, address)
	isOwnContract := address == r.in.To && chainID == r.in.ChainID
	if !ok && isOwnContract && r.descriptor.token != nil && !r.in.EnvTokensOnly {
		return *r.descriptor.token, true
	}
	return info, ok
}

var showNativeAmount = numeric(func(r *renderer, n *big.Int) Field {
	if coin, ok := r.env.Native(r.in.ChainID); ok {
		return Field{Value: coin.quantity(n)}
	}
	return r.unknownAmount(n, nil)
})

// denomination says what a tokenAmount is an amount of.
type denomination struct {
	stated       *TokenInfo // a token that the descriptor describes itself, with no address
	token, chain source
	native       []source
}

func (d *denomination) find(r *renderer) (info TokenInfo, token *common.Address, ok bool) {
	if d.stated != nil {
		return *d.stated, nil, true
	}
	token = r.address(d.token)
	chainID, ok := r.chainID(d.chain)
	switch {
	case token == nil || !ok:
		return TokenInfo{}, token, false
	case r.isOneOf(d.native, *token):
		info, ok = r.env.Native(chainID)
		return info, nil, ok
	}
	info, ok = r.token(chainID, *token)
	return info, token, ok
}

func tokenAmount(p params) formatter {
	currency := &denomination{chain: p.source("chainId", integerValue), native: p.sources("nativeCurrencyAddress", addressValue)}
	token, tokenPath := p.either("token", "tokenPath")
	currency.stated = p.compiler.tokenInfo(p.compiler.resolve(token))
	if currency.stated == nil {
		currency.token = p.source("token", addressValue)
	}
	if token == nil && tokenPath == nil {
		p.compiler.lint.warnf("a tokenAmount without token or tokenPath is shown as a bare integer")
	}
	threshold := p.source("threshold", integerValue)
	message := cmp.Or(p.text("message"), "Unlimited")
	return numeric(func(r *renderer, amount *big.Int) Field {
		info, token, ok := currency.find(r)
		if !ok {
			return r.unknownAmount(amount, token)
		}
		if limit, ok := integerOf(r.param(threshold)); ok && amount.Cmp(limit) >= 0 {
			return Field{Value: message + " " + info.Symbol, Address: token}
		}
		return Field{Value: info.quantity(amount), Address: token}
	})
}

func nftName(p params) formatter {
	collection := p.source("collection", addressValue)
	return numeric(func(r *renderer, id *big.Int) Field {
		shown := Field{Value: id.String(), Address: r.address(collection)}
		if shown.Address != nil {
			if name, ok := r.env.CollectionName(r.in.ChainID, *shown.Address); ok {
				shown.Value = name + " #" + shown.Value
			}
		}
		return shown
	})
}
