package job

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Sent is the transaction that carries a subject.
type Sent struct {
	Hash  common.Hash
	From  common.Address
	Nonce uint64
	Mined *Mined // nil while it is pending
}

// Mined is where a transaction was mined, and what came of it.
type Mined struct {
	Block   chain.Header
	Receipt chain.Receipt
	// Alone is set if the block's change in the wallet's balance can be put down to this transaction.
	Alone bool
	// Apart are the operator's other accounts whose part in this transaction has a job of its own, which books it.
	Apart []common.Address
	// Tangled is set if it carries several signatures of the operator's accounts, or one by way of another's contract.
	Tangled bool
	// Paid is the coin that watched accounts paid in the transaction, where traces or the chain's logs show it.
	Paid []chain.CoinPayment `json:",omitempty"`
	// AtStake are the tokens of which the wallet has something reserved.
	AtStake []verdict.Asset
}

// Queue is what else waits for the wallet's nonces.
type Queue struct {
	// Ahead are the transactions, or a Safe's, that run first, in order from the next nonce.
	Ahead []verdict.Subject
	// Rivals are the other proposals for the subject's own nonce.
	Rivals []*verdict.SafeTx
}

// Mined returns nil unless the job is about a mined transaction.
func (j *Job) Mined() *Mined {
	if j.Sent == nil {
		return nil
	}
	return j.Sent.Mined
}

// IsSeenSent reports whether a watcher has found the job in a mempool or a block.
func (j *Job) IsSeenSent() bool {
	return j.Source == verdict.FromMempool || j.Source == verdict.FromBlock
}

// IsSending reports whether the subject is signed and on its way to the chain, and not only asked about.
// A user operation at the gate is, although no transaction carries it yet.
func (j *Job) IsSending() bool { return j.Sent != nil || j.Source == verdict.ByGate }

// IsOut reports whether the job is about a transaction that the guard can no longer stop.
func (j *Job) IsOut() bool { return j.Sent != nil && j.Source != verdict.ByGate }

// IsCoinUnseen reports whether some of the coin may have come in that the effects do not show.
func (j *Job) IsCoinUnseen() bool { return j.Mined() != nil && !j.Run().CoinKnown }

// Time is the block's.
func (m *Mined) Time() time.Time { return time.Unix(int64(m.Block.Time), 0) }

var (
	successTopic    = crypto.Keccak256Hash([]byte("ExecutionSuccess(bytes32,uint256)"))
	executionTopics = []common.Hash{successTopic, crypto.Keccak256Hash([]byte("ExecutionFailure(bytes32,uint256)"))}
	moduleTopic     = crypto.Keccak256Hash([]byte("ExecutionFromModuleSuccess(address)"))
)

// IsExecution reports whether a log is a Safe's word that it executed a transaction, whether or not the call went through.
func IsExecution(log chain.Log, safe common.Address) bool {
	return log.Address == safe && len(log.Topics) > 0 && slices.Contains(executionTopics, log.Topics[0])
}

// HasSucceeded reports whether the logs say that a Safe transaction or a user operation of an account went through.
func (m *Mined) HasSucceeded(account common.Address) bool {
	for _, log := range m.Receipt.Logs {
		if IsExecution(log, account) && log.Topics[0] == successTopic {
			return true
		}
	}
	return slices.ContainsFunc(m.Operations(account), func(op Operation) bool { return op.Succeeded })
}

// Executions returns the hashes of the transactions that a Safe says it executed.
func (m *Mined) Executions(safe common.Address) (hashes []common.Hash) {
	for _, log := range m.Receipt.Logs {
		if IsExecution(log, safe) {
			hashes = append(hashes, log.FirstArgument())
		}
	}
	return hashes
}

// Modules returns the modules that a Safe says have acted for it.
func (m *Mined) Modules(safe common.Address) (modules []common.Address) {
	for _, log := range m.Receipt.Logs {
		if log.Address == safe && len(log.Topics) > 0 && log.Topics[0] == moduleTopic {
			modules = append(modules, common.BytesToAddress(log.FirstArgument().Bytes()))
		}
	}
	return modules
}

// Acts reports whether a Safe made a call in the transaction.
func (m *Mined) Acts(safe common.Address) bool {
	return len(m.Executions(safe))+len(m.Modules(safe)) > 0
}
