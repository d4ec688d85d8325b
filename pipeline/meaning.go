package pipeline

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Meaning is what a request says it will do, however deeply that is wrapped. It
// is flat, so that a rule need not know one wrapper from another.
type Meaning struct {
	// Actors are the accounts that the request acts for: the wallet first, then
	// any Safe or smart account that it drives.
	Actors   []common.Address
	Readings []Reading
	// Unwrapped are the calls that the wallet, as a smart account, is told to make.
	Unwrapped []verdict.BatchCall

	Transfers []verdict.Transfer // ordered directly, not made by a contract on the way
	Grants    []Grant
	Exchanges []Exchange
	Credits   []Credit
	Controls  []verdict.Control
	Refunds   []Refund
	Hashes    []SignedHash
	Texts     []Text

	// SignedForSafe marks a call of execTransaction whose first signature is a key's, and so holds for one nonce only.
	SignedForSafe bool
	// Payment marks a signature with which others can move the wallet's assets
	// until a deadline: a payment authorisation, or an order.
	Payment *Payment
	// OtherChain is a chain that a signed text names, if it is not the request's.
	OtherChain *uint64
}

// Reading says how well one call or message was read.
type Reading struct {
	From     common.Address
	To       *common.Address
	Value    verdict.Amount
	Selector []byte
	What     string // the call, for a sentence
	Trust    verdict.Trust
	Ours     verdict.Trust // of our own reading, where it is shown in a file's words

	Named       []common.Address // in a message
	NamesAssets bool             // its descriptor shows an amount of something, or a call
	Plain       bool             // a payment with no calldata
	Wraps       bool             // it only holds other calls
	Stated      bool             // all that it does to assets is in the Meaning
	Delegate    bool             // a delegatecall to code that is not an official library
	Migration   bool             // a delegatecall to an official library that changes a Safe's singleton
	// Malformed says why the arguments of a known function cannot be relied on.
	Malformed string
}

// Grant is an approval, and whose assets it is for.
type Grant struct {
	Owner common.Address
	verdict.Approval
	Signed   bool // by a permit, not by a call
	Relative bool // the amount is added to the allowance that there is
}

// Exchange gives assets for others: a swap, an order, a deposit or a wrap.
type Exchange struct {
	Payer, Via common.Address
	Gives      []Outlay
	Gets       []Receipt
	Sort       Sort
	ExactOut   bool // so it is what is given that can slip
}

// Sort tells exchanges apart by what protects the payer.
type Sort string

// The sorts of exchange.
const (
	Swap  Sort = "swap"  // a signed minimum
	Order Sort = "order" // a signed price, filled later by someone else
	Vault Sort = "vault" // nothing but the contract's honesty
	Fixed Sort = "fixed" // the contract's known code
)

// Outlay is something given.
type Outlay struct {
	verdict.Token
	Most *verdict.Amount // nil for no bound
}

// Receipt is something got.
type Receipt struct {
	verdict.Token
	Least  verdict.Amount
	To     common.Address
	Refund bool // it is what was left over, not what was bought
}

// Credit names who receives the proceeds of what Payer pays for.
type Credit struct {
	Payer, To common.Address
}

// Refund is a Safe's payment to whoever executes its transaction.
type Refund struct {
	Safe              common.Address
	Token             verdict.Token
	Receiver          common.Address // zero for the executor
	BaseGas, GasPrice verdict.Amount
}

// SignedHash is a hash that is signed or approved without its content.
type SignedHash struct {
	Hash common.Hash
	// Safe is set for an approval at a Safe. Otherwise it is a bare signature.
	Safe *common.Address
	// Readable marks 32 bytes that are also plain text.
	Readable bool
}

// Text is outside text, as it came. It is examined, and never shown.
type Text struct {
	What, Raw string
	Prose     bool // so line breaks and links are at home in it
}

// Payment is the terms of a signature that moves assets later.
type Payment struct {
	Deadline verdict.Amount // in Unix time
	Nonce    string         // where only one signature with it can be used
	EIP3009  bool
}

// Until returns the deadline, or the limit if that comes first.
func (p *Payment) Until(limit time.Time) time.Time {
	return time.Unix(p.Deadline.Min(verdict.AmountOf(uint64(limit.Unix()))).Big().Int64(), 0)
}
