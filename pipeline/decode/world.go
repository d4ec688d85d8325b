package decode

import (
	"context"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/chain"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// world answers a descriptor's questions from the pinned block and the operator's lists.
type world struct {
	metadata.Blank
	ctx     context.Context // metadata.Env passes none
	err     error           // nor takes one back
	network *chain.Network
	state   *chain.State // nil when no block could be read
	policy  *policy.Policy
}

func (w *world) name(address common.Address) string {
	return verdict.Named(w.policy.Name(w.network, address), address)
}

func (w *world) token(address common.Address) chain.TokenInfo {
	asset := verdict.Asset(address)
	if w.err == nil {
		var tokens map[verdict.Asset]chain.TokenInfo
		if tokens, w.err = w.state.Tokens(w.ctx, asset); w.err == nil {
			return tokens[asset]
		}
	}
	return chain.TokenInfo{Token: verdict.Token{Asset: asset}}
}

func (w *world) Token(_ uint64, address common.Address) (metadata.TokenInfo, bool) {
	token := w.token(address)
	if token.Decimals == nil {
		return metadata.TokenInfo{}, false
	}
	return metadata.TokenInfo{Symbol: token.Name(), Decimals: *token.Decimals}, true
}

func (w *world) Native(uint64) (metadata.TokenInfo, bool) {
	coin := w.network.NativeToken()
	return metadata.TokenInfo{Symbol: coin.Symbol, Decimals: *coin.Decimals}, true
}

func (w *world) UnknownAmount(amount *big.Int, token *common.Address) string {
	if token == nil {
		return amount.String() + " base units"
	}
	return w.token(*token).Quantity(verdict.NewAmount(amount))
}

func (w *world) AddressName(_ uint64, address common.Address, _ metadata.NameFilter) (string, bool) {
	return w.name(address), true
}

func (w *world) CollectionName(_ uint64, collection common.Address) (string, bool) {
	return w.token(collection).Name(), true
}
