package config

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/verdict"
)

// addContracts adds the file's tokens and contracts to those that are built in.
func (f chainFile) addContracts(key string, network *chain.Network) error {
	var errs []error
	for symbol, given := range f.Tokens {
		token := chain.NewToken(verdict.Clean(symbol, maxSymbol), "", nil)
		errs = append(errs, addContract(network, key+".tokens."+symbol, given, token))
	}
	for name, given := range f.Contracts {
		role := chain.Role(name)
		if !slices.Contains(protocols.MovableRoles(), role) {
			return given.errorf("%s.contracts: %s is none of %v", key, verdict.Quote(name), protocols.MovableRoles())
		}
		errs = append(errs, addContract(network, key+".contracts."+name, given, protocols.Contract(role).Canonical()))
	}
	if f.Wrapped.value != "" {
		errs = append(errs, addContract(network, key+".wrapped", f.Wrapped, chain.NewWrappedCoin(network.Coin, "")))
	}
	return errors.Join(errs...)
}

// addContract lists a contract at the given address. A token replaces any listed token that has its symbol.
func addContract(network *chain.Network, key string, given text, contract chain.Canonical) error {
	address, err := given.address(key)
	if err != nil {
		return err
	}
	if contract.Symbol != "" {
		maps.DeleteFunc(network.Contracts, func(_ common.Address, listed chain.Canonical) bool {
			return strings.EqualFold(listed.Symbol, contract.Symbol)
		})
	}
	network.Contracts[address] = contract
	return nil
}
