package protocols

import (
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/permit2"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

var contracts = indexContracts()

func indexContracts() map[chain.Role]protocol.Contract {
	byRole := map[chain.Role]protocol.Contract{}
	for _, p := range all {
		for _, contract := range p.Contracts {
			if _, isTaken := byRole[contract.Role]; isTaken {
				panic("two contracts have the role " + contract.Role)
			}
			byRole[contract.Role] = contract
		}
	}
	return byRole
}

// Contract returns the contract that has a role. It is the zero value if none has.
func Contract(role chain.Role) protocol.Contract { return contracts[role] }

// MovableRoles returns the roles that a config can give to an address, in order. Tokens have keys of their own.
func MovableRoles() []chain.Role {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(contracts)), func(role chain.Role) bool {
		return role == chain.Wrapped || role == chain.ListedToken || role == permit2.Role
	})
}

// AddTo adds the protocols' contracts to a chain's table, and returns the chain.
func AddTo(network *chain.Network) *chain.Network {
	if network.Contracts == nil {
		network.Contracts = map[common.Address]chain.Canonical{}
	}
	for _, contract := range contracts {
		for _, address := range slices.Concat(contract.Addresses[protocol.EveryChain], contract.Addresses[network.ID]) {
			addContract(network, common.HexToAddress(address), contract.Canonical())
		}
	}
	return network
}

// addContract leaves a token that the chain lists, such as stETH, listed under its own name.
func addContract(network *chain.Network, address common.Address, contract chain.Canonical) {
	if listed := network.Contracts[address]; listed.Symbol != "" {
		contract.Name = listed.Name
		contract.Symbol = listed.Symbol
		contract.Decimals = listed.Decimals
	}
	network.Contracts[address] = contract
}
