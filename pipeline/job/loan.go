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
}
