package job

import (
	"cmp"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Meaning is what a request says it will do, however deeply that is wrapped. It
// is flat, so that a rule need not know one wrapper from another.
type Meaning struct {
	// Actors are the accounts that the request acts for: the wallet first, then
	// any Safe or smart account that it drives.
	Actors   []common.Address `json:",omitzero"`
	Readings []Reading        `json:",omitzero"`
	// Unwrapped are the calls that the wallet, as a smart account, is told to make.
	Unwrapped []verdict.BatchCall `json:",omitzero"`

	Transfers []verdict.Transfer `json:",omitzero"` // ordered directly, not made by a contract on the way
	Grants    []Grant            `json:",omitzero"`
	Exchanges []Exchange         `json:",omitzero"`
	Ceilings  []Ceiling          `json:",omitzero"`
	// UnreadOffers name the calls whose words let a contract take something, where it could not be read how much.
	UnreadOffers []string          `json:",omitempty"`
	Credits      []Credit          `json:",omitzero"`
	Deposits     []Deposit         `json:",omitempty"`
	Borrowings   []Borrowing       `json:",omitempty"`
	Overdrafts   []Overdraft       `json:",omitempty"`
	Leftovers    []Leftover        `json:",omitempty"`
	Controls     []verdict.Control `json:",omitzero"`
	Refunds      []Refund          `json:",omitzero"`
	Hashes       []SignedHash      `json:",omitzero"`
	Texts        []Text            `json:",omitzero"`
	// Draws are the loans that a call can weaken when it is mined, even if it changes and logs nothing in a run.
	Draws []Loan `json:",omitempty"`

	// SignedSafes are the Safes for which the request carries a transaction that anyone could submit, and at one nonce only.
	SignedSafes []common.Address `json:",omitempty"`
	// ActsBesideSafes is set if the request makes some call outside of those transactions.
	ActsBesideSafes bool `json:",omitzero"`
	// Payment marks a signature with which others can move the wallet's assets
	// until a deadline: a payment authorisation, or an order.
	Payment *Payment `json:",omitzero"`
	// Validity is set for typed data, and says how long the signature can be used.
	Validity *Validity     `json:",omitzero"`
	Typed    *TypedMessage `json:",omitzero"`
	// HasWrongDomain is set for typed data whose domain is not the one that its contract has.
	HasWrongDomain bool `json:",omitzero"`
	// NamesBlocked are the blocked addresses that a message has anywhere in it.
	NamesBlocked []common.Address `json:",omitempty"`
	// OtherChain is a chain that a signed text names, if it is not the request's.
	OtherChain *uint64 `json:",omitzero"`
	SignIn     *SignIn `json:",omitempty"`
}

// Reading says how well one call or message was read.
type Reading struct {
	From     common.Address
	To       *common.Address
	Value    verdict.Amount
	Selector []byte
	DataHash common.Hash // how a run of the call is recognised
	What     string      // the call, for a sentence
	Trust    verdict.Trust
	Ours     verdict.Trust `json:",omitzero"` // of our own reading, where it is shown in a file's words

	Plain     bool `json:",omitzero"` // a payment with no calldata
	Wraps     bool `json:",omitzero"` // it only holds other calls
	IsStep    bool `json:",omitzero"` // it is a step of a multicall or a router, and no call of its own
	Stated    bool `json:",omitzero"` // all that it does to assets is in the Meaning
	Delegate  bool `json:",omitzero"` // a delegatecall to code that is not an official library
	Migration bool `json:",omitzero"` // a delegatecall to an official library that changes a Safe's singleton
	// Malformed says why the arguments of a known function cannot be relied on.
	Malformed string `json:",omitzero"`
	// PoolTokens are the two tokens of the pool whose shares the call redeems at a built-in router.
	PoolTokens []verdict.Asset `json:",omitempty"`
}

// ID has the zero address for the creation of a contract.
func (r Reading) ID() CallID {
	return CallID{From: r.From, To: *cmp.Or(r.To, new(common.Address)), DataHash: r.DataHash}
}

// IsTo reports whether the call has an address as its target.
func (r Reading) IsTo(address common.Address) bool { return r.To != nil && *r.To == address }

// IsOpen reports whether the call can do things to assets that the Meaning does not have.
func (r Reading) IsOpen() bool { return !r.Stated || r.Trust == verdict.TrustNone }

// IsFromFile reports whether the call is shown in the words of a descriptor that is not built in.
func (r Reading) IsFromFile() bool {
	return r.Trust == verdict.TrustAttested || r.Trust == verdict.TrustRegistry || r.Trust == verdict.TrustLocal
}

// Grant is an approval, and whose assets it is for.
type Grant struct {
	Owner common.Address
	verdict.Approval
	Signed   bool // by a permit, not by a call
	Relative bool // the amount is added to the allowance that there is
	// Payee is set for a signed transfer whose witness says whom the spender is to pay.
	Payee *common.Address `json:",omitempty"`
}

// IsSame reports whether two grants are about one right of one owner.
func (g Grant) IsSame(other Grant) bool { return g.Owner == other.Owner && g.SameRight(other.Approval) }

// Exchange gives assets for others: a swap, an order, a deposit or a wrap.
type Exchange struct {
	// Call is the call that makes it. It is zero for an order.
	Call       CallID `json:",omitzero"`
	Payer, Via common.Address
	Gives      []Outlay
	Gets       []Receipt
	Sort       Sort
	// ExactOut is set if the amount that is got is exact, so that it is what is given that can slip.
	ExactOut bool
	// Spender is set for an order, if it is known whose allowance will take what is given.
	Spender common.Address `json:",omitzero"`
}

// Sort tells exchanges apart by what protects the payer.
type Sort string

// The sorts of exchange.
const (
	Swap   Sort = "swap"   // a signed minimum
	Order  Sort = "order"  // a signed price, filled later by someone else
	Vault  Sort = "vault"  // nothing but the contract's honesty
	Fixed  Sort = "fixed"  // the contract's known code
	Bridge Sort = "bridge" // a signed amount, paid on another chain
	Route  Sort = "route"  // nothing: the caller's own terms decide what comes back, so all that is given counts as lost
)

// Outlay is something given.
type Outlay struct {
	verdict.Token
	Most *verdict.Amount // nil for no bound
}

// CallID is how a call of the request is recognised in a run.
type CallID struct {
	From, To common.Address
	DataHash common.Hash
}

// Ceiling is the most that a call lets a contract take, where the call does not state the rest of what it does.
type Ceiling struct {
	// Call is the call whose sender pays.
	Call CallID
	// Unlogged is set if no transfer would show what is taken.
	Unlogged bool `json:",omitzero"`
	verdict.Token
	Most verdict.Amount
}

// Receipt is something got.
type Receipt struct {
	verdict.Token
	Least  verdict.Amount
	To     common.Address
	Refund bool // it is what was left over, not what was bought
	// ChainID is set if it is paid on another chain, whose token it then is.
	ChainID uint64 `json:",omitzero"`
	// Unchecked is the part of Least that the call names, but can go through without.
	Unchecked verdict.Amount `json:",omitzero"`
}

// Borrowing is a token that an account borrows against its collateral.
type Borrowing struct {
	Borrower common.Address
	verdict.Token
}

// Overdraft is a withdrawal of a token that its lender lends beyond the deposit.
type Overdraft struct {
	Lender common.Address
	Borrowing
}

// Deposit says that what a call takes of a token stays its owner's, as a position or a repaid debt.
// Only a contract that can KeepPositions makes one.
type Deposit struct {
	// Call is the call whose sender pays.
	Call  CallID
	Owner common.Address
	verdict.Token
	// Most is all that the call can take of the token.
	Most verdict.Amount
	// IsWholeDebt marks a repayment of all that is owed, whose Most is no real amount.
	IsWholeDebt bool `json:",omitzero"`
	// TradedFor is set for liquidity, which its pool can trade away. It is the least that the pool would give for Most.
	TradedFor *Receipt `json:",omitempty"`
}

// Credit names who receives the proceeds of what Payer pays for.
type Credit struct {
	Payer, To common.Address
	// Bought marks what a built-in router buys, whose price is in an Exchange.
	Bought bool `json:",omitzero"`
	// Unbounded is set if the recipient gets all that there is when the call is mined, which a run cannot foretell.
	Unbounded bool `json:",omitzero"`
}

// Leftover is a token that a call leaves in a contract, from which anyone can then take it.
type Leftover struct {
	Contract common.Address
	verdict.Token
}

// Refund is a Safe's payment to whoever executes its transaction.
type Refund struct {
	Safe              common.Address
	Token             verdict.Token
	Receiver          common.Address // zero for the executor
	BaseGas, GasPrice verdict.Amount
	Most              verdict.Amount // if the call uses all the gas that it is given
}

// SignedHash is a hash that is signed or approved without its content.
type SignedHash struct {
	Hash common.Hash
	// Safe is set for an approval at a Safe, and Maker for an order that is signed on chain. Otherwise it is a bare signature.
	Safe  *common.Address
	Maker *common.Address `json:",omitempty"`
	// Readable marks 32 bytes that are also plain text.
	Readable bool
}

// Text is outside text, as it came. It is examined, and never shown.
type Text struct {
	What, Raw string
	// Prose is set for a text in which line breaks and links are at home.
	Prose bool
}

// Payment is the sort of a signature that moves assets later.
type Payment struct {
	// Method is set if all that the signature can do is to make the Meaning's first transfer.
	Method verdict.TransferMethod `json:",omitempty"`
	// Scheme is set if the signature has the form that a scheme of x402 gives it.
	Scheme verdict.Scheme `json:",omitempty"`
	// Facilitator is the only one who may settle it. It is zero if anyone may.
	Facilitator common.Address `json:",omitzero"`
}

// SignedPayment returns the transfer of a signature that pays one address, and names it. It is false for any other request.
func (m *Meaning) SignedPayment() (verdict.Transfer, bool) {
	if m.Payment == nil || m.Payment.Method == "" {
		return verdict.Transfer{}, false
	}
	return m.Transfers[0], true
}

// Validity is what ends a signature.
type Validity struct {
	Deadline *verdict.Amount // in Unix time; nil if there is none
	Nonce    *chain.Nonce    // set where only one signature with it can be used
	Checks   []chain.UseCheck
}

// Until returns the deadline, or the zero time if there is none that a clock will reach.
func (v *Validity) Until() time.Time {
	const lastSecondOf9999 = 253402300799
	if v == nil || v.Deadline == nil || v.Deadline.Cmp(verdict.AmountOf(lastSecondOf9999)) > 0 {
		return time.Time{}
	}
	return time.Unix(v.Deadline.Big().Int64(), 0).UTC()
}
