package job

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// PolicyUnder returns a policy as it holds for the job, going by what the stages have found so far.
func (j *Job) PolicyUnder(current *policy.Policy) *policy.Policy {
	if len(current.Scopes) == 0 {
		return current
	}
	return current.For(j.Subject.ChainID, j.Stakeholders(current)...)
}

// Stakeholders returns the wallets whose own lists say whom the request may trust.
// That is its wallet, and each other of the operator's that it acts for or takes from.
func (j *Job) Stakeholders(current *policy.Policy) []common.Address {
	wallet := j.Wallet()
	if wallet == nil {
		return nil
	}
	// Someone else's transaction has a job for each wallet that it concerns.
	if j.Subject.Concerns != nil {
		return []common.Address{*wallet}
	}
	givers := j.givers(j.Run().Seen.Readings)
	var others []common.Address
	for _, account := range slices.Concat(j.Meaning.Actors, givers) {
		isJudgedApart := j.Mined() != nil && slices.Contains(j.Mined().Apart, account)
		if account != *wallet && !isJudgedApart && !slices.Contains(others, account) && current.HasWallet(j.Subject.ChainID, account) {
			others = append(others, account)
		}
	}
	if !slices.Contains(givers, *wallet) && j.onlyRelaysTo(others) {
		return others
	}
	return append(others, *wallet)
}

// givers returns the accounts that are said, or seen, to give up an asset, a right or control, or to make one of some calls.
func (j *Job) givers(calls []Reading) []common.Address {
	var accounts []common.Address
	for _, transfer := range j.Meaning.Transfers {
		if transfer.Amount.Sign() > 0 {
			accounts = append(accounts, transfer.From)
		}
	}
	for _, grant := range j.Meaning.Grants {
		accounts = append(accounts, grant.Owner)
	}
	for _, exchange := range j.Meaning.Exchanges {
		accounts = append(accounts, exchange.Payer)
	}
	for _, control := range slices.Concat(j.Meaning.Controls, j.Run().Control) {
		accounts = append(accounts, control.Account)
	}
	for _, call := range calls {
		// A Safe transaction is run as if an owner had sent it, which puts nothing of that owner's at stake.
		if !call.IsTo(*j.Wallet()) {
			accounts = append(accounts, call.From)
		}
	}
	for _, account := range j.Run().Accounts {
		if len(Losses(account)) > 0 || slices.ContainsFunc(account.Approvals, verdict.Approval.Raised) {
			accounts = append(accounts, account.Account)
		}
	}
	return accounts
}

// onlyRelaysTo reports whether the wallet only makes one call, with no value, to one of some accounts, as an owner does for a Safe.
func (j *Job) onlyRelaysTo(accounts []common.Address) bool {
	if j.Subject.Kind != verdict.Transaction || len(request.Authorizations(j.Subject)) > 0 || len(j.Meaning.Readings) == 0 {
		return false
	}
	outer := j.Meaning.Readings[0]
	isFromWallet := func(call Reading) bool { return call.From == outer.From }
	isRelay := outer.Value.Sign() == 0 && slices.ContainsFunc(accounts, outer.IsTo)
	return isRelay && !slices.ContainsFunc(j.Meaning.Readings[1:], isFromWallet)
}
