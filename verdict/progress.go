package verdict

import "github.com/ethereum/go-ethereum/common"

// Progress is what has become of a verdict's request. It changes, so it is not signed into the verdict.
type Progress struct {
	VerdictID  string       `json:"verdictId"`
	State      State        `json:"state"`
	TxHash     *common.Hash `json:"txHash,omitempty"`
	Block      *BlockRef    `json:"block,omitempty"`
	Failed     bool         `json:"failed,omitzero"` // set if it was mined and reverted
	ReplacedBy *common.Hash `json:"replacedBy,omitempty"`
}

// Present puts the progress of a transaction that has been seen into one word.
func (p Progress) Present() PresentState {
	if p.Failed {
		return IsReverted
	}
	return PresentState(p.State)
}

// State is how far a transaction has got.
type State string

// The states of a transaction.
const (
	// Unseen means that no watcher has seen the transaction sent.
	Unseen State = "unseen"
	// Pending means that the transaction has been sent, and is in no block yet.
	Pending State = "pending"
	// Mined means that the transaction is in a block.
	Mined State = "mined"
	// Replaced means that another transaction with its nonce was mined.
	Replaced State = "replaced"
	// Reorged means that the transaction's block has left the chain.
	Reorged State = "reorged"
)

// Status is a verdict's progress, and what the ledger makes of it now.
type Status struct {
	Progress
	// Present sums up the rest in one word.
	Present PresentState `json:"present"`
	// Successor is the later verdict that has taken its place, if there is one.
	Successor *Successor `json:"successor,omitempty"`
	// HandedOver is set once the console has given its transaction to a wallet, unless that has declined it.
	HandedOver bool `json:"handedOver,omitzero"`
	// WalletName is the config's name for the verdict's wallet. Only lists have it.
	WalletName string `json:"walletName,omitempty"`
	// Queue is set while the verdict waits for the operator.
	Queue *QueueEntry `json:"queue,omitempty"`
	// Reserved is set while a verdict that was revoked still has its budget reserved, because it may have been signed.
	Reserved bool `json:"reserved,omitzero"`
	// Authorises is true while the request may still be signed. The verdict's own field says only that it once could be.
	Authorises bool `json:"authorises"`
	// Authorisation is the ledger's state. For the approval of a retry, it says whether that has been used.
	// It is empty for any other verdict that authorised nothing.
	Authorisation string `json:"authorisation,omitempty"`
}

// Successor names the verdict that supersedes another.
type Successor struct {
	ID       string   `json:"id"`
	Decision Decision `json:"decision"`
	// ByOperator is set if it follows from the operator's approval or denial.
	ByOperator bool `json:"byOperator,omitzero"`
}
