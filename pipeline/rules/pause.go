package rules

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const paused code = verdict.Paused

// Paused finds the paused wallets in a request that someone asks about. What watchers see is judged as ever.
// Apply adds it last, so that no severity, approval or earlier verdict can soften it.
func Paused(in Input) []verdict.Finding {
	if len(in.Pauses) == 0 || !in.Source.CanAuthorise() || onlyLowersAllowances(in) {
		return nil
	}
	const consequence = "so nothing may be signed now but the revocation of an allowance."
	if all := in.Pauses.OfAll(); all != nil && len(all.Except) == 0 {
		return findings{paused.reject("All wallets are paused, %s", consequence).WithRemedy(verdict.Resume)}
	}
	var found findings
	for _, account := range AccountsAtStake(in.Facts) {
		if in.Pauses.Covers(account) {
			finding := paused.reject("The request uses %s, which is paused, %s", in.Name(account), consequence)
			finding.Remedy = verdict.ResumeOf(&account)
			found = append(found, finding)
		}
	}
	return tidy(found)
}

// AccountsAtStake returns the accounts that sign a request, that it acts for, or that it takes from. One that only receives is not there.
func AccountsAtStake(f job.Facts) []common.Address {
	accounts := slices.Concat(f.Meaning.Actors, f.Run().SharedWith, givers(f))
	add := func(account *common.Address) {
		if account != nil {
			accounts = append(accounts, *account)
		}
	}
	add(f.Wallet())
	add(f.Subject.From)
	for _, authorization := range request.Authorizations(f.Subject) {
		add(authorization.Signer)
	}
	for _, hash := range f.SignedHashes() {
		add(hash.Safe)
		add(hash.Maker)
	}
	slices.SortFunc(accounts, common.Address.Cmp)
	return slices.Compact(accounts)
}

// givers returns the guarded accounts that give up an asset, a right or control, by the request's words or in its run.
func givers(f job.Facts) []common.Address {
	if f.Wallet() == nil {
		return nil
	}
	var accounts []common.Address
	for _, transfer := range slices.Concat(f.Meaning.Transfers, f.Run().Moves) {
		accounts = append(accounts, transfer.From)
	}
	for _, spend := range cost.Spending(f) {
		accounts = append(accounts, spend.Account)
	}
	for _, grant := range f.Grants() {
		accounts = append(accounts, grant.Owner)
	}
	for _, control := range f.Controls() {
		accounts = append(accounts, control.Account)
	}
	return slices.DeleteFunc(accounts, func(account common.Address) bool { return !f.IsGuarded(account) })
}

// onlyLowersAllowances reports whether a request was seen to lower an allowance, and neither says nor does anything else.
// An untrusted spender's allowance must go to zero, since it could spend the old one first and then the new one too.
func onlyLowersAllowances(in Input) bool {
	if !in.WasRun() || len(in.Failures) > 0 || len(in.Controls()) > 0 || len(request.Authorizations(in.Subject)) > 0 {
		return false
	}
	var lowered []job.Grant
	for _, account := range in.Run().Accounts {
		for _, approval := range account.Approvals {
			if approval.Raised() {
				return false
			}
			if approval.Amount.Cmp(approval.Previous) < 0 {
				lowered = append(lowered, job.Grant{Owner: account.Account, Approval: approval})
			}
		}
	}
	// The calls of a batch can be sent one by one, so each must be harmless alone.
	raises := func(asked job.Grant) bool {
		i := slices.IndexFunc(lowered, asked.IsSame)
		return i < 0 || asked.Relative || asked.Amount.Cmp(lowered[i].Previous) > 0
	}
	doesMore := func(call job.Reading) bool { return !isLoweringCall(call, lowered) }
	return len(lowered) > 0 && len(cost.Spending(in.Facts)) == 0 &&
		!slices.ContainsFunc(in.Grants(), raises) && !slices.ContainsFunc(in.AllReadings(), doesMore)
}

// loweringSelectors are those of the functions that can lower an allowance, at a token or at Permit2.
var loweringSelectors = [][]byte{
	chain.Selector("approve(address,uint256)"),
	chain.Selector("decreaseAllowance(address,uint256)"),
	chain.Selector("decreaseApproval(address,uint256)"),
	chain.Selector("setApprovalForAll(address,bool)"),
	chain.Selector("approve(address,address,uint160,uint48)"),
	chain.Selector("lockdown((address,address)[])"),
}

// isLoweringCall takes a wrapper for harmless, since the calls in it are looked at too.
// Anyone can copy a selector, so a call that is not understood must go to a token whose allowance fell.
func isLoweringCall(call job.Reading, lowered []job.Grant) bool {
	if call.Delegate || call.Migration || call.Malformed != "" || call.Value.Sign() > 0 {
		return false
	}
	hasSelector := slices.ContainsFunc(loweringSelectors, func(selector []byte) bool { return bytes.Equal(selector, call.Selector) })
	isToLoweredToken := slices.ContainsFunc(lowered, func(grant job.Grant) bool { return call.IsTo(grant.Asset.Address()) })
	return call.Wraps || hasSelector && (!call.IsOpen() || isToLoweredToken)
}
