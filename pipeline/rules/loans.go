package rules

import "github.com/clearwatch/clearwatch/pipeline/job"

const loanRisky code = "loan-risky"

// riskyLoans finds a loan that the request leaves near to liquidation. It lets through whatever does not make such a loan worse.
func riskyLoans(in Input) (found findings) {
	for _, loan := range in.Run().Loans {
		switch {
		case loan.After == nil:
			found = append(found, loanRisky.review("%s does not say how healthy the loan of %s would be.",
				in.Name(loan.Lender), in.Name(loan.Borrower)))
		case loan.IsSignedAway && loan.LeavesDebt():
			found = append(found, loanRisky.review(
				"The signature lets others take from the position of %s at %s, and could get its loan liquidated; "+
					"withdraw the funds first, and sign for those.", in.Name(loan.Borrower), in.Name(loan.Lender)))
		case loan.IsAtRisk():
			hundredths := loan.After.Share(100, 1).Over(job.HealthOfOne)
			found = append(found, loanRisky.review(
				"The loan of %s at %s would have a health factor of %s, and is liquidated under 1; "+
					"borrow less or keep more collateral, so that it stays at 1.25 or more.",
				in.Name(loan.Borrower), in.Name(loan.Lender), hundredths.Scaled(2)))
		case loan.NeedsStranger:
			found = append(found, loanRisky.review(
				"The loan of %s at %s may be sound only with what another's contract adds to it, which that need not do once mined; "+
					"draw on the loan in a request of its own.", in.Name(loan.Borrower), in.Name(loan.Lender)))
		case loan.NeedsEarlierCall:
			found = append(found, loanRisky.review(
				"The loan of %s at %s is sound only with an earlier call of the batch, which can fail while the withdrawal is mined; "+
					"ask about the withdrawal once that call is mined.", in.Name(loan.Borrower), in.Name(loan.Lender)))
		case loan.NeedsPending && in.Cover == nil:
			found = append(found, loanRisky.review(
				"The loan of %s at %s is sound only with a pending transaction, which can still fail or be replaced; "+
					"ask again once that is mined.", in.Name(loan.Borrower), in.Name(loan.Lender)))
		case loan.IsRepaidByPending && in.Cover == nil:
			found = append(found, loanRisky.review(
				"Repaying all that %s owes at %s takes more than is reserved if a pending repayment fails or is replaced; "+
					"name the amount, or ask again once that is mined.", in.Name(loan.Borrower), in.Name(loan.Lender)))
		}
	}
	// A transaction that a verdict covers was held to this when it was asked about.
	if in.Cover != nil {
		return found
	}
	for _, loan := range in.ContestedLoans {
		found = append(found, loanRisky.review(
			"An earlier request on the position of %s at %s can still be mined, and together they could get it liquidated, or "+
				"repay more than is reserved; ask again once that is mined or has expired.", in.Name(loan.Borrower), in.Name(loan.Lender)))
	}
	return found
}
