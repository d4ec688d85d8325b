package verdict

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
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
func (a Asset) MarshalText() ([]byte, error) { return []byte(a.ID()), nil }

// ID returns "native", or the address in lower case.
func (a Asset) ID() string {
	if a == Native {
		return "native"
	}
	return hexutil.Encode(a[:])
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

// Whole writes an amount as a number of what Unit names.
func (t Token) Whole(amount Amount) DecimalAmount {
	if t.TokenID != nil || t.Decimals == nil {
		return DecimalAmount(amount.String())
	}
	return DecimalAmount(amount.Scaled(*t.Decimals))
}

// Unit names what Whole counts: whole tokens, the pieces of a collection, or the base units of a token that tells no decimals.
func (t Token) Unit() string {
	if t.TokenID == nil && t.Decimals == nil {
		return "base units of " + t.Name()
	}
	t.TokenID = nil
	return t.Name()
}
