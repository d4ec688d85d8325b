package simulate

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// ownedApproval is an approval that the run may have changed, and whose assets it is for.
type ownedApproval struct {
	verdict.Approval
	owner  common.Address
	source approvalSource
}

// approvalSource is the reason to look at an approval.
type approvalSource int

const (
	// fromRequest marks an approval that the request says it sets.
	fromRequest approvalSource = iota
	// fromLog marks one that a contract says has changed.
	fromLog
	// fromStorage marks one that is only a guess, from the keys of a slot that changed.
	fromStorage
)

func grantedApproval(grant job.Grant) ownedApproval {
	return ownedApproval{Approval: grant.Approval, owner: grant.Owner, source: fromRequest}
}

func (a ownedApproval) query() chain.Query { return chain.RightQuery(a.owner, a.Approval) }

// amountOf reads the answer to the approval's query, at the given Unix time.
func (a ownedApproval) amountOf(answer chain.Answer, now uint64) verdict.Amount {
	if a.Kind == verdict.Permit2Transfer {
		return verdict.Amount{}
	}
	return chain.RightAmount(a.Approval, answer, now)
}

// approvalsToRead returns each approval of the accounts that the request, the logs or the changed slots point to, once.
func approvalsToRead(grants []job.Grant, r *run, accounts []common.Address) []ownedApproval {
	type approvalKey struct {
		kind           verdict.ApprovalKind
		token          verdict.TokenKey
		owner, spender common.Address
	}
	var approvals []ownedApproval
	listed := map[approvalKey]bool{}
	add := func(approval ownedApproval) {
		key := approvalKey{kind: approval.Kind, token: approval.Key(), owner: approval.owner, spender: approval.Spender}
		if !listed[key] && slices.Contains(accounts, approval.owner) {
			listed[key] = true
			approvals = append(approvals, approval)
		}
	}
	for _, grant := range grants {
		add(grantedApproval(grant))
	}
	for _, log := range r.logs {
		if approval, ok := log.approval(); ok {
			add(ownedApproval{Approval: approval, owner: log.addressAt(1), source: fromLog})
		}
	}
	// A token need not log an allowance, but it has to keep it under both addresses.
	for _, contract := range r.writtenContracts() {
		if contract == chain.Permit2 {
			continue
		}
		for _, slot := range r.writtenSlots(contract) {
			for _, guess := range guessApprovals(contract, r.mappingKeys(slot, nestedMappings)) {
				add(guess)
			}
		}
	}
	return approvals
}

// guessApprovals returns every approval that a slot with these keys could hold, as nothing says which key is the owner.
func guessApprovals(contract common.Address, keys []common.Address) []ownedApproval {
	var guesses []ownedApproval
	for _, owner := range keys {
		for _, spender := range keys {
			if spender == owner {
				continue
			}
			for _, kind := range []verdict.ApprovalKind{verdict.Allowance, verdict.Operator} {
				approval := verdict.Approval{Token: tokenAt(contract), Kind: kind, Spender: spender}
				guesses = append(guesses, ownedApproval{Approval: approval, owner: owner, source: fromStorage})
			}
		}
	}
	return guesses
}

// confirmApprovals returns an account's approvals that changed, and those that the request sets.
func (m *measurement) confirmApprovals(owner common.Address, approvals []ownedApproval) ([]verdict.Approval, error) {
	var confirmed []verdict.Approval
	for _, approval := range approvals {
		if approval.owner != owner {
			continue
		}
		measured, isShown, err := approval.confirm(m.answers, uint64(m.state.Head.Time))
		if err != nil {
			return nil, err
		}
		if isShown {
			confirmed = append(confirmed, measured)
		}
	}
	return confirmed, nil
}

// confirm returns the approval with the amounts that its contract tells, and whether it belongs among the effects.
func (a ownedApproval) confirm(answers comparison, now uint64) (verdict.Approval, bool, error) {
	before := answers.before[a.query()]
	after := answers.after[a.query()]
	_, answered := after.Number()
	switch {
	case a.Kind == verdict.OneNFT && a.Spender == common.Address{}:
		// This clears the approval, so it concerns whoever held it.
		a.Spender = before.Address()
		if a.Spender == (common.Address{}) {
			return verdict.Approval{}, false, nil
		}
	case !answered && a.source == fromStorage:
		return verdict.Approval{}, false, nil
	case !answered && a.Kind != verdict.OneNFT:
		// Only an NFT has a good reason not to answer, which is that it has been burnt.
		return verdict.Approval{}, false, fmt.Errorf("the token %s announces an approval but does not tell its size", a.Asset.Address())
	}
	a.Previous = a.amountOf(before, now)
	a.Amount = a.amountOf(after, now)
	staysOpen := a.Previous.Sign() > 0 && a.Amount.Sign() > 0
	a.Extended = a.Kind == verdict.Permit2Allowance && staysOpen && chain.Permit2Expiry(after).Cmp(chain.Permit2Expiry(before)) > 0
	hasChanged := a.Amount.Cmp(a.Previous) != 0 || a.Extended
	return a.Approval, a.source == fromRequest || hasChanged, nil
}
