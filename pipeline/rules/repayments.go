package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// holdsForLender reports whether only a built-in lender can have chosen to pay a party.
// Aave keeps each asset in a contract of its own, so a repayment goes to an address that no table has.
func holdsForLender(in Input, party common.Address) bool {
	couldChoose := func(r job.Reading) bool {
		isLenders := r.To != nil && in.Network.Can(*r.To, chain.IssueReceipts) && r.Trust != verdict.TrustNone
		return r.IsOpen() && !r.Wraps && !isLenders
	}
	if len(in.Meaning.Deposits) == 0 || len(in.Meaning.Exchanges) > 0 || slices.ContainsFunc(in.Meaning.Readings, couldChoose) {
		return false
	}
	isPayee := slices.ContainsFunc(in.DirectTransfers(), func(t verdict.Transfer) bool { return t.To == party })
	isSpender := slices.ContainsFunc(in.Grants(), func(grant job.Grant) bool { return grant.Spender == party })
	return !isPayee && !isSpender
}
