package sign

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// checkReach refuses an agent's job that acts for another of the operator's wallets, or would be booked on any account but its own.
func (j *judgement) checkReach() error {
	if len(j.in.Allowed) == 0 {
		return nil
	}
	accounts := j.in.ReachedWallets()
	for _, spend := range cost.Spending(j.in.Facts) {
		accounts = append(accounts, spend.Account)
	}
	for _, loan := range j.weakenedLoans() {
		accounts = append(accounts, loan.Borrower)
	}
	for _, account := range accounts {
		if !j.allows(account) {
			return &job.ReachError{Account: account}
		}
	}
	return nil
}

// allows reports whether an account is a wallet of the job's agent. A job of no named agent may use any.
func (j *judgement) allows(account common.Address) bool {
	return len(j.in.Allowed) == 0 || slices.Contains(j.in.Allowed, account)
}
