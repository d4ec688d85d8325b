package simulate

import (
	"math"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
)

// unreadNonce stands for the nonce of an account that is not empty, until the EVM asks for it. It does so only
// for senders and creations, so most nonces are never fetched. No real account reaches this value.
const unreadNonce = math.MaxUint64

// lazyNonces is a state that fetches a nonce when the EVM first needs it.
type lazyNonces struct {
	vm.StateDB
	reader *reader
}

// GetNonce implements vm.StateDB.
func (s lazyNonces) GetNonce(address common.Address) uint64 {
	nonce := s.StateDB.GetNonce(address)
	if nonce == unreadNonce {
		return s.reader.nonce(address)
	}
	return nonce
}
