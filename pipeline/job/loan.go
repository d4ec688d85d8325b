package job

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// HealthOfOne is the health factor below which a loan can be liquidated. A health factor has 18 decimals.
var HealthOfOne = verdict.AmountOf(1e18)

// Loan is all that an account owes against one set of collateral.
type Loan struct {
	Lender, Borrower common.Address
	// Market is set where a lender keeps several loans of one account apart.
	Market common.Hash `json:",omitzero"`
}

// LoanHealth has a loan's health factor before a run and after it. Each is nil if the lender did not answer.
type LoanHealth struct {
	Loan
	Before, After *verdict.Amount
	// IsDrawnOn is set if a log shows that the run borrows, or takes collateral away.
	IsDrawnOn bool `json:",omitzero"`
}

// IsWeakened reports whether the health may have fallen. It allows a millionth for rounding, and for the interest of one block.
func (l LoanHealth) IsWeakened() bool {
	return l.Before == nil || l.After == nil || l.After.Cmp(l.Before.Share(999_999, 1_000_000)) < 0
}

// LeavesDebt reports whether something may be owed after the run. With no debt, a lender gives the highest factor that a word holds.
func (l LoanHealth) LeavesDebt() bool {
	const wordBits = 256
	return l.After == nil || l.After.Big().BitLen() < wordBits
}
