package rules

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	approvalForAll         code = "approval-for-all"
	approvalHidden         code = "approval-hidden"
	approvalOpenExecutor   code = "approval-open-executor"
	approvalToEOA          code = "approval-to-eoa"
	approvalUnknownSpender code = "approval-unknown-spender"
	approvalUnlimited      code = "approval-unlimited"
	permitUntrusted        code = "permit-untrusted"
	permit2Untrusted       code = "permit2-untrusted"
)

// riskyGrants judges each right that the request gives, by who gets it and how large it is.
func riskyGrants(in Input) (found findings) {
	grants := in.Grants()
	for _, grant := range grants {
		spender := in.Name(grant.Spender)
		switch {
		case letsAnyoneTake(in, grant):
			found = append(found, approvalOpenExecutor.reject(
				"%s makes any call for anyone, so anyone could take %s; approve the contract that is meant to hold allowances.",
				spender, grant.DescribeAllowance()))
		case in.HidesPayees(grant.Spender) && !in.IsEOA(grant.Spender):
			// This has a rule of its own, since trusting the spender is no remedy.
			continue
		case in.TrustsWith(grant.Approval):
			if grant.Unlimited && !grant.Signed {
				found = append(found, unlimitedCode(grant).note("The trusted spender %s can take %s.", spender, grant.DescribeAllowance()))
			}
		case grant.Signed:
			found = append(found, untrustedPermit(in, grant, grants))
		default:
			found = append(found, untrustedApproval(in, grant)...)
		}
	}
	return found
}

// letsAnyoneTake reports whether a spender would use its right for whoever asks.
func letsAnyoneTake(in Input, grant job.Grant) bool {
	if in.Network.Can(grant.Spender, chain.LendItemRights) {
		return grant.IsOverItems()
	}
	return in.Accounts[grant.Spender].OpenExecutor && !in.Network.Can(grant.Spender, chain.HoldAllowances) && !in.IsOurs(grant.Spender)
}

func unlimitedCode(grant job.Grant) code {
	if grant.Kind == verdict.Operator {
		return approvalForAll
	}
	return approvalUnlimited
}

func untrustedApproval(in Input, grant job.Grant) findings {
	spender := in.Name(grant.Spender)
	if in.IsEOA(grant.Spender) {
		return approvalToKey(grant, spender)
	}
	if grant.Unlimited {
		return findings{unlimitedCode(grant).review(
			"%s could take %s; allow only the amount that is needed.",
			spender, grant.DescribeAllowance()).WithTrustIn(verdict.TrustParty, &grant.Spender)}
	}
	return findings{approvalUnknownSpender.review(
		"The unknown contract %s could take %s.", spender, grant.DescribeAllowance()).WithTrustIn(verdict.TrustParty, &grant.Spender)}
}

func approvalToKey(grant job.Grant, spender string) findings {
	found := findings{approvalToEOA.reject(
		"%s is not a contract but a key, whose holder could take %s; drainers ask for this, so do not sign it.",
		spender, grant.DescribeAllowance())}
	if grant.Unlimited {
		severity := rejectIf(grant.Kind == verdict.Operator)
		found = append(found, unlimitedCode(grant).with(severity, "%s could take %s; do not sign it.", spender, grant.DescribeAllowance()))
	}
	return found
}

// untrustedPermit rejects a permit for a key, and one at Permit2 that gives one spender several tokens.
func untrustedPermit(in Input, grant job.Grant, grants []job.Grant) verdict.Finding {
	kind := permitUntrusted
	isDrain := in.IsEOA(grant.Spender)
	if grant.Kind == verdict.Permit2Allowance || grant.Kind == verdict.Permit2Transfer {
		kind = permit2Untrusted
		isDrain = isDrain || slices.ContainsFunc(grants, func(other job.Grant) bool {
			return other.Spender == grant.Spender && other.Asset != grant.Asset
		})
	}
	return kind.with(rejectIf(isDrain), "With this signature the untrusted %s could take %s without asking again.",
		in.Name(grant.Spender), grant.DescribeAllowance()).WithTrustIn(verdict.TrustParty, &grant.Spender)
}

// hiddenApprovals finds an allowance that rises by more than any call that was read asks for.
func hiddenApprovals(in Input) (found findings) {
	for _, account := range in.Run().Accounts {
		for _, approval := range account.Approvals {
			if approval.Raised() && !asksFor(in, job.Grant{Owner: account.Account, Approval: approval}) {
				found = append(found, approvalHidden.with(rejectIf(!in.TrustsWith(approval)),
					"The request lets %s take %s, which none of its calls shows.",
					in.Name(approval.Spender), approval.DescribeAllowance()).WithRemedy(verdict.ConfirmIntent))
			}
		}
	}
	return found
}

// asksFor reports whether the request's own words account for a right that was seen to rise.
func asksFor(in Input, seen job.Grant) bool {
	// Compound shows a manager's authority as an allowance, and that has a rule of its own.
	manager := verdict.Control{Account: seen.Asset.Address(), Kind: verdict.Authority, Party: seen.Spender}
	if slices.Contains(in.Controls(), manager) {
		return true
	}
	asked := slices.DeleteFunc(slices.Clone(in.Meaning.Grants), func(grant job.Grant) bool { return !grant.IsSame(seen) })
	if len(asked) == 0 {
		return isPlainApproval(in, seen)
	}
	var most verdict.Amount
	if asked[0].Relative {
		most = seen.Previous
	}
	for _, grant := range asked {
		switch {
		case grant.Unlimited:
			// Some tokens store that as the maximum of their own type.
			return true
		case grant.Relative:
			most = most.Plus(grant.Amount)
		default:
			most = most.Max(grant.Amount)
		}
	}
	return seen.Amount.Cmp(most) <= 0
}

// isPlainApproval reports whether a right is just what the owner's own call of approve or
// setApprovalForAll names. Such a call is not decoded where its target is not recognised as a token.
func isPlainApproval(in Input, seen job.Grant) bool {
	signature := "approve(address,uint256)"
	arguments := []verdict.Amount{seen.Amount}
	switch {
	case seen.Kind == verdict.Operator:
		signature = "setApprovalForAll(address,bool)"
		arguments = []verdict.Amount{verdict.AmountOf(1)}
	case seen.Kind == verdict.OneNFT && seen.TokenID != nil:
		arguments = []verdict.Amount{*seen.TokenID}
	case seen.Unlimited:
		// Some tokens store the maximum as that of their own type.
		arguments = append(arguments, verdict.NewAmount(common.MaxHash.Big()))
	}
	isCalled := slices.ContainsFunc(in.Meaning.Readings, func(r job.Reading) bool {
		return r.From == seen.Owner && r.IsTo(seen.Asset.Address()) && bytes.Equal(r.Selector, chain.Selector(signature))
	})
	return isCalled && slices.ContainsFunc(arguments, func(argument verdict.Amount) bool {
		return in.HasBytes(chain.Calldata(signature, chain.AddressWord(seen.Spender), chain.NumberWord(argument.Big())))
	})
}
