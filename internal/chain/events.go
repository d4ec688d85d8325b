package chain

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
)

// Log is an event.
type Log struct {
	Address common.Address `json:"address"`
	Topics  []common.Hash  `json:"topics"`
	Data    hexutil.Bytes  `json:"data"`
}

// FirstArgument returns an event's first argument, which one version of a contract indexes and another does not.
func (l Log) FirstArgument() common.Hash {
	if len(l.Topics) > 1 {
		return l.Topics[1]
	}
	return common.Hash(common.RightPadBytes(l.Data, common.HashLength))
}

// Names reports whether an address emits the event, or is among its indexed arguments.
func (l Log) Names(address common.Address) bool {
	return l.Address == address || slices.Contains(l.Topics, common.BytesToHash(address[:]))
}

// These are the events by which a token says that its holder gave something up.
var (
	TransferTopic       = crypto.Keccak256Hash([]byte("Transfer(address,address,uint256)"))
	TransferSingleTopic = crypto.Keccak256Hash([]byte("TransferSingle(address,address,address,uint256,uint256)"))
	TransferBatchTopic  = crypto.Keccak256Hash([]byte("TransferBatch(address,address,address,uint256[],uint256[])"))
	ApprovalTopic       = crypto.Keccak256Hash([]byte("Approval(address,address,uint256)"))
	ApprovalForAllTopic = crypto.Keccak256Hash([]byte("ApprovalForAll(address,address,bool)"))
)

// Giver returns the holder who, by a token's event, gave up an asset or a right over one. It is false for any other event.
func (l Log) Giver() (holder common.Address, ok bool) {
	if len(l.Topics) < 3 || l.Address == CoinLogger {
		return common.Address{}, false
	}
	switch l.Topics[0] {
	case TransferTopic, ApprovalTopic, ApprovalForAllTopic:
		return common.BytesToAddress(l.Topics[1][:]), true
	case TransferSingleTopic, TransferBatchTopic:
		return common.BytesToAddress(l.Topics[2][:]), true
	default:
		return common.Address{}, false
	}
}

// IsTransfer reports whether the event is a Transfer of ERC-20 or of ERC-721.
func (l Log) IsTransfer() bool { return len(l.Topics) >= 3 && l.Topics[0] == TransferTopic }

// Amount returns how much a Transfer or an Approval names. An event about an NFT names one piece.
func (l Log) Amount() *big.Int {
	if len(l.Topics) > 3 {
		return big.NewInt(1)
	}
	amount, _ := Answer(l.Data).Number()
	return amount
}
