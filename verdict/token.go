package verdict

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/ethereum/go-ethereum/common"
)

// Asset is a token's address, or Native.
type Asset common.Address

// Native is the chain's own coin.
var Native Asset

// Address returns the token's contract.
func (a Asset) Address() common.Address { return common.Address(a) }

// IsToken reports whether the asset is a token, and not the chain's coin.
func (a Asset) IsToken() bool { return a != Native }

// MarshalText writes "native" or the address.
func (a Asset) MarshalText() ([]byte, error) {
	if a == Native {
		return []byte("native"), nil
	}
	return a.Address().MarshalText()
}

// UnmarshalText reads what MarshalText wrote.
func (a *Asset) UnmarshalText(text []byte) error {
	if string(text) == "native" {
		*a = Native
		return nil
	}
	return (*common.Address)(a).UnmarshalText(text)
}

// Token is an asset, with what is needed to show an amount of it.
type Token struct {
	Asset    Asset   `json:"asset"`
	Symbol   string  `json:"symbol"`            // cleaned; empty when the contract gives none
	Decimals *uint8  `json:"decimals"`          // nil when the contract gives none: never guessed
	TokenID  *Amount `json:"tokenId,omitempty"` // set for ERC-721 and ERC-1155
}

// TokenKey identifies a token in a map.
type TokenKey struct {
	asset Asset
	id    string
}

// Key tells tokens apart by contract and id.
func (t Token) Key() TokenKey {
	if t.TokenID == nil {
		return TokenKey{asset: t.Asset}
	}
	return TokenKey{asset: t.Asset, id: t.TokenID.String()}
}

// Item returns the token with the given id in the collection t.
func (t Token) Item(id Amount) Token {
	t.TokenID = &id
	t.Decimals = nil
	return t
}

// plainTicker matches the symbols that may stand unquoted in a sentence. A contract
// chooses its own symbol, so only one that looks like nothing but a ticker may.
var plainTicker = regexp.MustCompile(`^[A-Za-z0-9]{1,11}(\.e|-V[0-9])?$`)

// Name is what a sentence calls the token.
func (t Token) Name() string {
	name := t.Symbol
	switch {
	case name == "":
		name = "token " + t.Asset.Address().Hex()
	case !plainTicker.MatchString(name):
		name = strconv.Quote(name)
	}
	if t.TokenID != nil {
		name += " #" + t.TokenID.String()
	}
	return name
}

// Quantity puts an amount of the token into words, with every digit kept.
func (t Token) Quantity(amount Amount) string {
	switch {
	case t.TokenID != nil && amount.Cmp(AmountOf(1)) == 0:
		return t.Name()
	case t.TokenID != nil:
		return fmt.Sprintf("%s of %s", amount, t.Name())
	case t.Decimals == nil:
		return fmt.Sprintf("%s base units of %s", amount, t.Name())
	default:
		return amount.Scaled(*t.Decimals) + " " + t.Name()
	}
}
