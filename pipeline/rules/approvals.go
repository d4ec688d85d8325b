package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const trustIt = "if you know it, add it to trusted in the config"

func riskyGrants(f Facts) (found findings) {
	grants := f.grants()
	for _, grant := range grants {
		switch spender := f.name(grant.Spender); {
		case f.letsAnyoneTake(grant):
			found = append(found, approvalOpenExecutor.reject("%s makes any call for anyone, so anyone could take %s; approve the contract that is meant to hold allowances.", spender, grant.Reach())...)
		case f.trustsWith(grant.Approval) && grant.Unlimited && !grant.Signed:
			found = append(found, unlimitedCode(grant).note("The trusted spender %s can take %s.", spender, grant.Reach())...)
		case f.trustsWith(grant.Approval):
		case grant.Signed:
			found = append(found, f.untrustedPermit(grant, grants)...)
		default:
			found = append(found, f.untrustedApproval(grant)...)
		}
	}
	return found
}

// letsAnyoneTake reports whether a spender would use its right for whoever asks.
func (f Facts) letsAnyoneTake(grant job.Grant) bool {
	if f.Network.Can(grant.Spender, chain.LendItemRights) {
		return grant.IsOverItems() // It passes any call on to the position manager.
	}
	return f.Accounts[grant.Spender].OpenExecutor && !f.Network.Can(grant.Spender, chain.HoldAllowances) && !f.ours(grant.Spender)
}

// trustsWith reports whether a spender may hold a right. Built-in spenders are known to guard allowances only, and not NFTs.
func (f Facts) trustsWith(right verdict.Approval) bool {
	if right.IsOverItems() {
		return f.trusted(right.Spender)
	}
	return f.trustsSpender(right.Spender)
}

func unlimitedCode(grant job.Grant) code {
	if grant.Kind == verdict.Operator {
		return approvalForAll
	}
	return approvalUnlimited
}

func (f Facts) untrustedApproval(grant job.Grant) (found findings) {
	spender, isEOA := f.name(grant.Spender), f.isEOA(grant.Spender)
	if isEOA {
		found = approvalToEOA.reject("%s is not a contract but a key, whose holder could take %s; drainers ask for this, so do not sign it.", spender, grant.Reach())
	}
	switch {
	case grant.Unlimited:
		severity, remedy := rejectIf(isEOA && grant.Kind == verdict.Operator), "approve only what is needed or, "+trustIt
		if isEOA {
			remedy = "do not sign it"
		}
		return append(found, unlimitedCode(grant).with(severity, "%s could take %s; %s.", spender, grant.Reach(), remedy)...)
	case !isEOA:
		return approvalUnknownSpender.review("The unknown contract %s could take %s; %s.", spender, grant.Reach(), trustIt)
	}
	return found
}

func (f Facts) untrustedPermit(grant job.Grant, all []job.Grant) findings {
	code, worse := permitUntrusted, f.isEOA(grant.Spender)
	if grant.Kind == verdict.Permit2Allowance || grant.Kind == verdict.Permit2Transfer {
		code = permit2Untrusted
		worse = worse || slices.ContainsFunc(all, func(other job.Grant) bool { return other.Spender == grant.Spender && other.Asset != grant.Asset })
	}
	return code.with(rejectIf(worse), "With this signature the untrusted %s could take %s without asking again; %s.", f.name(grant.Spender), grant.Reach(), trustIt)
}

// hiddenApprovals finds an allowance that rises by more than any call that was read asks for.
func hiddenApprovals(f Facts) (found findings) {
	for _, account := range f.sim().Accounts {
		for _, approval := range account.Approvals {
			if approval.Raised() && !f.asksFor(account.Account, approval) {
				found = append(found, approvalHidden.with(rejectIf(!f.trustsWith(approval)),
					"The request lets %s take %s, which none of its calls shows; do not sign it unless you meant that.", f.name(approval.Spender), approval.Reach())...)
			}
		}
	}
	return found
}

func (f Facts) asksFor(owner common.Address, approval verdict.Approval) bool {
	var most *verdict.Amount
	for _, grant := range f.Meaning.Grants {
		if !sameRight(owner, approval)(grant) {
			continue
		}
		if grant.Unlimited { // some tokens store that as the maximum of their own type
			return true
		}
		if most == nil {
			most = new(verdict.Amount)
			if grant.Relative {
				*most = approval.Previous
			}
		}
		if grant.Relative {
			*most = most.Plus(grant.Amount)
		} else {
			*most = most.Max(grant.Amount)
		}
	}
	// Compound shows a manager's authority as an allowance, and that has a rule of its own.
	manager := verdict.Control{Account: approval.Asset.Address(), Kind: verdict.Authority, Party: approval.Spender}
	return most != nil && approval.Amount.Cmp(*most) <= 0 || slices.Contains(f.controls(), manager)
}
