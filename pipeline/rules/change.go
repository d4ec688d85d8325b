package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/cost"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// The functions here say how a request has changed for the worse since an earlier verdict. Each gives "" if it has not.

// newFinding names a finding that an earlier verdict did not put before the operator.
func newFinding(earlier *verdict.Verdict, found findings) string {
	accepted := map[string]int{}
	for _, finding := range earlier.Findings {
		if finding.Severity == verdict.SeverityReview || operatorApproved.isIn(earlier) {
			accepted[finding.Code]++
		}
	}
	for _, finding := range found {
		if finding.Severity == verdict.SeverityNote {
			continue
		}
		if accepted[finding.Code] == 0 || finding.Severity == verdict.SeverityReject {
			return "there is the new finding " + finding.Code
		}
		accepted[finding.Code]--
	}
	return ""
}

func codeChange(in Input, earlier *verdict.Verdict) string {
	for _, then := range earlier.Evidence.Accounts {
		now, isMet := in.Accounts[then.Address]
		// The rest of a batch may have given one of its accounts code.
		if !isMet || in.IsPart && in.IsGuarded(then.Address) {
			continue
		}
		isUpgraded := now.Proxy != nil && then.Proxy != nil && *now.Proxy != *then.Proxy
		if isUpgraded || now.Code().Hash != then.Code().Hash {
			return "the code of " + in.Name(then.Address) + " has changed"
		}
	}
	return ""
}

func worseEffects(in Input, earlier *verdict.Verdict) string {
	for _, control := range in.Run().Control {
		hasOwnVerdict := control.Kind == verdict.Delegate && slices.Contains(in.Delegates, control.Party)
		if !hasOwnVerdict && !slices.ContainsFunc(earlier.Effects.Control, control.SameChange) {
			return control.Describe(in.Name)
		}
	}
	for _, now := range in.Run().Accounts {
		then := changesIn(earlier, now.Account)
		if change := cmp.Or(worseBalance(in, now, then), newRecipient(in, now, then), newRight(in, now, then)); change != "" {
			return change
		}
	}
	return ""
}

func changesIn(v *verdict.Verdict, account common.Address) verdict.Changes {
	if v.Wallet != nil && *v.Wallet == account {
		return v.Effects.Changes
	}
	for _, other := range v.Effects.Others {
		if other.Account == account {
			return other.Changes
		}
	}
	return verdict.Changes{}
}

// worseBalance allows each amount to move by a twentieth, as prices do.
func worseBalance(in Input, now verdict.AccountChanges, then verdict.Changes) string {
	for _, change := range slices.Concat(now.Assets, then.Assets) {
		is := deltaIn(now.Changes, change.Asset)
		was := deltaIn(then, change.Asset)
		paid := paidIn(then, now.Account, change.Asset)
		// One call of a batch is held to all that the batch pays.
		if in.IsPart && len(in.Meaning.Unwrapped) == 0 {
			was = was.Min(paid.Neg())
		}
		// What only passes through can leave a millionth in rounding.
		slack := was.Abs().Share(1, 20).Max(paid.Share(1, 1_000_000))
		if is.Cmp(was.Minus(slack)) < 0 && !mayDiffer(in, change.Token, then, is.Sign() >= 0) {
			return fmt.Sprintf("the balance changes by %s, not %s", change.Quantity(is), change.Quantity(was))
		}
	}
	return ""
}

// deltaIn counts the items of a collection together, since a mint gets whichever id is next.
func deltaIn(changes verdict.Changes, asset verdict.Asset) verdict.Amount {
	var sum verdict.Amount
	for _, change := range changes.Assets {
		if change.Asset == asset {
			sum = sum.Plus(change.Delta)
		}
	}
	return sum
}

func paidIn(changes verdict.Changes, payer common.Address, asset verdict.Asset) verdict.Amount {
	var sum verdict.Amount
	for _, t := range changes.Transfers {
		if t.From == payer && t.Asset == asset {
			sum = sum.Plus(t.Amount)
		}
	}
	return sum
}

// mayDiffer reports whether a token's amount may differ from the simulation's without that being news.
// A swap has signed bounds of its own, and a receipt shows neither the coin that comes back nor a token that logs nothing.
func mayDiffer(in Input, token verdict.Token, then verdict.Changes, isGain bool) bool {
	if !in.IsSending() {
		return false
	}
	for _, swap := range swapsOf(in) {
		gets := slices.ContainsFunc(swap.Gets, func(receipt job.Receipt) bool { return receipt.Asset == token.Asset })
		gives := slices.ContainsFunc(swap.Gives, func(outlay job.Outlay) bool { return outlay.Asset == token.Asset })
		if isGain && gets || !isGain && gives && (swap.ExactOut || isWithinSigned(in, token)) {
			return true
		}
	}
	isLogged := slices.ContainsFunc(then.Transfers, func(t verdict.Transfer) bool { return t.Asset == token.Asset })
	if in.Mined() != nil && isGain && !isLogged {
		return true
	}
	comesBack := slices.ContainsFunc(then.Transfers, func(t verdict.Transfer) bool { return t.Asset == verdict.Native && in.IsOurs(t.To) })
	return token.Asset == verdict.Native && comesBack && in.IsCoinUnseen()
}

// isWithinSigned reports whether no account loses more of a token than the request's own words let it.
func isWithinSigned(in Input, token verdict.Token) bool {
	return !slices.ContainsFunc(in.Run().Holdings, func(held job.Holding) bool {
		return held.Key() == token.Key() && in.IsGuarded(held.Holder) &&
			held.Delta.Neg().Cmp(cost.SignedMaximum(in.Facts, held.Holder, token)) > 0
	})
}

func newRecipient(in Input, now verdict.AccountChanges, then verdict.Changes) string {
	for _, t := range now.Transfers {
		// No receipt says who gets the coin.
		isUnlogged := in.Mined() != nil && t.Asset == verdict.Native
		isAsBefore := slices.ContainsFunc(then.Transfers, func(old verdict.Transfer) bool { return old.Key() == t.Key() && old.To == t.To })
		if t.From == now.Account && !isUnlogged && !isAsBefore && !isSafeRefund(in, t) {
			return fmt.Sprintf("%s goes to %s", t.Quantity(t.Amount), t.To)
		}
	}
	return ""
}

func newRight(in Input, now verdict.AccountChanges, then verdict.Changes) string {
	for _, approval := range now.Approvals {
		isAsBefore := slices.ContainsFunc(then.Approvals, func(old verdict.Approval) bool {
			return old.SameRight(approval) && (old.Unlimited || old.Amount.Plus(old.Amount.Share(1, 20)).Cmp(approval.Amount) >= 0)
		})
		// A receipt, or one call of a batch, can show a right that the whole run went on to use up.
		isPartial := in.Mined() != nil || in.IsPart
		isAsked := isPartial && asksFor(in, job.Grant{Owner: now.Account, Approval: approval})
		if approval.Raised() && !isAsBefore && !isAsked {
			return fmt.Sprintf("%s can take %s", approval.Spender, approval.DescribeAllowance())
		}
	}
	return ""
}
