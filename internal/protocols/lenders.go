package protocols

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
)

// LendersOn returns the contracts of a chain whose loans can be liquidated.
func LendersOn(network *chain.Network) map[common.Address]*protocol.Lender {
	lenders := map[common.Address]*protocol.Lender{}
	for address, known := range network.Contracts {
		if lender := contracts[known.Role].Lender; lender != nil {
			lenders[address] = lender
		}
	}
	return lenders
}
