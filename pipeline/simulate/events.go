package simulate

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	wordSize     = 32
	selectorSize = 4
)

func topic(signature string) common.Hash { return crypto.Keccak256Hash([]byte(signature)) }

var (
	userOperationTopic   = topic("UserOperationEvent(bytes32,address,address,uint256,bool,uint256,uint256)")
	accountDeployedTopic = topic("AccountDeployed(bytes32,address,address,address)")

	tokenTopics = []common.Hash{
		chain.TransferTopic, chain.TransferSingleTopic, chain.TransferBatchTopic, chain.ApprovalTopic, chain.ApprovalForAllTopic,
	}

	// coinLoggers are the addresses under which movements of the coin are logged
	// as if it were a token: by the chain since Amsterdam, and by eth_simulateV1.
	coinLoggers = []common.Address{
		chain.CoinLogger,
		common.HexToAddress("0xeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee"),
	}
)

// eventLog is a log, with the ways in which this package reads one.
type eventLog chain.Log

func eventLogOf(log *types.Log) eventLog {
	return eventLog{Address: log.Address, Topics: log.Topics, Data: log.Data}
}

// is reports whether a contract logged the event, with exactly that many topics.
// Their number tells the events of ERC-20 from those of ERC-721.
func (l eventLog) is(event common.Hash, topicCount int) bool {
	return len(l.Topics) == topicCount && l.Topics[0] == event && !l.isOfCoin()
}

// hasAnyTopic reports whether the log is one of the events, whichever of its arguments are indexed.
func (l eventLog) hasAnyTopic(events []common.Hash) bool {
	return len(l.Topics) > 0 && slices.Contains(events, l.Topics[0])
}

func (l eventLog) isOfCoin() bool { return slices.Contains(coinLoggers, l.Address) }

func (l eventLog) isDeposit() bool { return l.is(chain.DepositTopic, 2) }

func (l eventLog) isWithdrawal() bool { return l.is(chain.WithdrawalTopic, 2) }

// addressAt reads one of the topics as an address.
func (l eventLog) addressAt(i int) common.Address { return common.BytesToAddress(l.Topics[i][:]) }

func (l eventLog) token() verdict.Token { return tokenAt(l.Address) }

// nft returns the item that an event of ERC-721 names in its last topic.
func (l eventLog) nft() verdict.Token { return l.token().Item(amountOf(l.Topics[3][:])) }

// approval returns the approval that a log says has changed. Its owner is in the first indexed argument.
func (l eventLog) approval() (verdict.Approval, bool) {
	approval, isApproval := chain.Log(l).Approval()
	return approval, isApproval && !l.isOfCoin()
}
