package request

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// AddressOrName reads an address, or the name of one of the parties in any case.
func AddressOrName(text string, parties policy.Parties) (common.Address, error) {
	text = strings.TrimSpace(text)
	var named []common.Address
	for _, party := range parties {
		if text != "" && strings.EqualFold(party.Name, text) && !slices.Contains(named, party.Address) {
			named = append(named, party.Address)
		}
	}
	looksLikeAddress := strings.HasPrefix(strings.ToLower(text), "0x")
	switch {
	case common.IsHexAddress(text) || looksLikeAddress && len(named) == 0:
		return Address(text)
	case len(named) == 0:
		return common.Address{}, fmt.Errorf("%s is neither an address nor a known name", verdict.Quote(text))
	case len(named) > 1:
		return common.Address{}, fmt.Errorf("several addresses are named %s; give the address", verdict.Quote(text))
	default:
		return named[0], nil
	}
}

// asWallet reads a wallet's address or its name.
func (c Context) asWallet(value jsontext.Value) (common.Address, error) {
	return inString(func(text string) (common.Address, error) { return AddressOrName(text, c.Policy.Wallets) })(value)
}

// asParty also takes the name of a trusted address.
func (c Context) asParty(value jsontext.Value) (common.Address, error) {
	parties := slices.Concat(c.Policy.Wallets, c.Policy.TrustedByAny())
	return inString(func(text string) (common.Address, error) { return AddressOrName(text, parties) })(value)
}
