package rules

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// nobody is the zero address, from which a mint comes and to which a burn goes.
var nobody common.Address

// Input is all that a rule may look at.
type Input struct {
	job.Facts
	Now    time.Time
	Digest common.Hash
	History
	Match
}

// History is what the store says about the request's parties, hashes and budgets.
type History struct {
	// Paid has the addresses that the actors have paid or may yet pay, on any chain, and that end like one of the Parties.
	// That makes them familiar, and never trusted.
	Paid map[common.Address]bool
	// Checked has the verdict that speaks for each hash that is signed.
	Checked map[common.Hash]*verdict.Verdict
	Spends  []Spend
	// Dollars has the losses of each account that spends or has funded a spend, if it has a limit in dollars.
	Dollars map[common.Address]DollarCount
	// ContestedLoans are those that the request weakens, and that an earlier one can still weaken too.
	ContestedLoans []job.Loan
	// Fees is the wallet's budget for fees.
	Fees Count
	// Earlier is the verdict that the operator settles, or whose approval the request uses.
	Earlier *verdict.Verdict
	// Pauses are those in force.
	Pauses verdict.Pauses
	// BackupEnd is set from a restore until the operator says to proceed. It is the seq of the backup's last verdict.
	BackupEnd *uint64

	// EarlierPayments are those for the same purchase as a signed payment, under other nonces, that are or can still be settled.
	EarlierPayments []EarlierPayment
	// UsualPayee is whom the wallet last paid for an x402 payment's host. It is set only if the payee is new for that host.
	UsualPayee *common.Address
	// HighestPrice is the most that the wallet was allowed to pay for an x402 payment's URL, or zero.
	HighestPrice verdict.Amount
}

// EarlierPayment is a signed payment that a verdict has authorised.
type EarlierPayment struct {
	VerdictID string
	IsSettled bool
}

// Match is what was judged before of something that is sent, or proposed.
type Match struct {
	// Cover is the verdict that authorises this use, if one does.
	Cover *verdict.Verdict
	// IsPart is set if this is one call of Cover's batch, or is in a wrapper that Cover did not see.
	IsPart bool
	// WasSent is set if a transaction with this nonce has been sent under Cover before.
	WasSent bool
	// Delegates are those of its EIP-7702 authorisations that have a verdict of their own.
	Delegates []common.Address

	// These say why there is no cover, where that is known. The first three are ids of verdicts.
	UsedUp, Expired, Revoked string
	Refusal                  *verdict.Verdict

	// Previous is what a watcher or the gate was told of the same thing, or the verdict that is judged again.
	Previous *verdict.Verdict
	// Unexplained is what another's transaction took that no verdict allows.
	Unexplained []verdict.Transfer
}

// Spend is what a request can take from one budget, and what the ledger then holds against that budget.
type Spend struct {
	cost.Spend
	Count
}

// Count is what the ledger holds against a budget once the request is in it.
type Count struct {
	Counted  verdict.Amount // what left in the last 24 hours, and all that is reserved
	Reserved verdict.Amount // by other requests
	Base     verdict.Amount // the holdings, as of the last booking
	// Unlost is the part of Counted that is no loss, and Gone is the part of Unlost that had left before this request.
	Unlost, Gone verdict.Amount
	// Bought is what swaps have bought of an unpriced token in the last 24 hours. Their cost was counted as lost.
	Bought verdict.Amount
	// Price is what the ledger values the budget at. It can be an earlier one than the request's, or none.
	Price verdict.Price
	// Rises is false if the request adds nothing, as when a rival for its nonce has reserved as much.
	Rises bool
	// LossRises is Rises for the part that is a loss.
	LossRises bool
	// Prepaid is set if all of it is reserved already, as allowances or by the verdict on the batch that it is from.
	Prepaid bool
	// Allowed is the part of Reserved that spenders can take, by spender.
	Allowed map[common.Address]verdict.Amount
	// Funders are the operator's other accounts whose funds have come to this one, directly or not.
	Funders []Funder
	Funded  verdict.Amount // how much has come from them
	// Origins are the other budgets that this one's funds may have been exchanged from in the last 24 hours.
	Origins []Origin
	// Largest finds the verdict that has the most reserved. It is called only for a finding.
	Largest func() string
	// FreedAt finds when an amount will have stopped counting, or gives the zero time. It too is called only for a finding.
	FreedAt func(verdict.Amount) time.Time
}

// Funder is an account of the operator's that has passed funds on to another in the last 24 hours.
type Funder struct {
	Account       common.Address
	Passed        verdict.Amount
	Counted, Base verdict.Amount // of its own budget
	Unlost        verdict.Amount // the part of Counted that is no loss
	// UsedOfLimit counts against its limit on the asset. That is Counted, unless the coin's two forms have separate budgets.
	UsedOfLimit verdict.Amount
}

// Origin is a budget that funds have passed through, and what it has lost of its holdings.
type Origin struct {
	Lost, Base verdict.Amount
}

// Holdings is what the default budget is a quarter of: the balance, and what has
// been lost of it in the last 24 hours. What is only reserved is still in the balance.
func (s Spend) Holdings() verdict.Amount {
	if s.Balance == nil {
		return verdict.Amount{}
	}
	earlier := s.Counted.Minus(s.Amount).Minus(s.Gone).Max(verdict.Amount{})
	return s.Base.Max(*s.Balance).Min(s.Balance.Plus(earlier))
}
