package job

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// HealthOfOne is the health factor below which a loan can be liquidated. A health factor has 18 decimals.
var HealthOfOne = verdict.AmountOf(1e18)

// leastHealth is 1.25, at which a loan is liquidated once its collateral has lost a fifth of its worth.
var leastHealth = HealthOfOne.Share(125, 100)

// Loan is all that an account owes against one set of collateral.
type Loan struct {
	Lender, Borrower common.Address
	// Market is set where a lender keeps several loans of one account apart.
	Market common.Hash `json:",omitzero"`
}

// LoanHealth has a loan's health factor before a run and after it. Each is nil if the lender did not answer.
// For a batch that can be sent call by call, After is the lowest at which it could be broken off.
type LoanHealth struct {
	Loan
	Before, After *verdict.Amount
	// DebtGrows is set if more may be owed than before. At the same health, a larger loan loses more when it is liquidated.
	DebtGrows bool `json:",omitzero"`
	// IsDrawnOn is set if the request borrows or takes collateral away, as a log or its own words show.
	// A repayment of all counts too, since what it takes depends on the other draws.
	IsDrawnOn bool `json:",omitzero"`
	// IsSignedAway is set if others choose how much they take from the position, up to a signed maximum. After does not show that.
	IsSignedAway bool `json:",omitzero"`
	// NeedsStranger is set if others' code may have added to the position in the run, which it need not do once that is mined.
	NeedsStranger bool `json:",omitzero"`
	// NeedsEarlierCall is set if a withdrawal in a key's batch may put the loan at risk unless the calls before it succeed.
	NeedsEarlierCall bool `json:",omitzero"`
	// NeedsPending is set if the loan may be at risk unless the wallet's pending transactions are mined as they are.
	NeedsPending bool `json:",omitzero"`
	// IsRepaidByPending is set if the request repays all that is owed, and a pending transaction has lowered that in its run.
	IsRepaidByPending bool `json:",omitzero"`
	// MayOwe is set if the request can leave a debt even where its run leaves none. A pending repayment can fail,
	// and some lenders lend what a withdrawal takes beyond a deposit that has shrunk since.
	MayOwe bool `json:",omitzero"`
	// HasCredit is set if the request leaves collateral with such a lender. Other requests' withdrawals can then become a loan.
	HasCredit bool `json:",omitzero"`
}

// IsAtRisk reports whether the run may weaken the loan, and leave it near to liquidation.
func (l LoanHealth) IsAtRisk() bool {
	return l.After == nil || l.After.Cmp(leastHealth) < 0 && l.IsWeakened()
}

// IsWeakened reports whether the health may have fallen, or the debt grown.
func (l LoanHealth) IsWeakened() bool {
	return l.DebtGrows || l.Before == nil || l.After == nil || l.IsLess(*l.After, *l.Before)
}

// IsLess compares two figures of the loan. It allows a millionth for rounding, and for the interest of one block.
// A draw is allowed nothing, since many small ones would add up.
func (l LoanHealth) IsLess(figure, other verdict.Amount) bool {
	if l.IsDrawnOn {
		return figure.Cmp(other) < 0
	}
	return figure.Cmp(other.Share(999_999, 1_000_000)) < 0
}

// LeavesDebt reports whether something may be owed after the run.
func (l LoanHealth) LeavesDebt() bool {
	return l.MayOwe || mayShowDebt(l.After)
}

// HadDebt reports whether something may have been owed before the run.
func (l LoanHealth) HadDebt() bool { return mayShowDebt(l.Before) }

// mayShowDebt is false only for the highest factor that a word holds, which a lender gives where there is no debt.
func mayShowDebt(health *verdict.Amount) bool {
	const wordBits = 256
	return health == nil || health.Big().BitLen() < wordBits
}
