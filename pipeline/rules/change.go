package rules

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// newFinding names a finding that an earlier verdict did not put before the operator.
func newFinding(earlier *verdict.Verdict, found findings) string {
	accepted := map[string]int{}
	for _, finding := range earlier.Findings {
		if finding.Severity == verdict.SeverityReview || earlier.Has(string(operatorApproved)) {
			accepted[finding.Code]++
		}
	}
	for _, finding := range found {
		if finding.Severity == verdict.SeverityNote {
			continue
		}
		if accepted[finding.Code]--; accepted[finding.Code] < 0 || finding.Severity == verdict.SeverityReject {
			return "there is the new finding " + finding.Code
		}
	}
	return ""
}

func (f Facts) codeChange(earlier *verdict.Verdict) string {
	for _, then := range earlier.Evidence.Accounts {
		now, met := f.Accounts[then.Address]
		if f.Part && f.guarded(then.Address) { // which the rest of the request may have given its code
			continue
		}
		if met && (fmt.Sprint(now.CodeHash) != fmt.Sprint(then.CodeHash) || now.Proxy != nil && then.Proxy != nil && *now.Proxy != *then.Proxy) {
			return "the code of " + f.name(then.Address) + " has changed"
		}
	}
	return ""
}

// worseThan says how the effects are worse than those of an earlier verdict, if they are.
func (f Facts) worseThan(earlier *verdict.Verdict) string {
	for _, control := range f.sim().Control {
		coveredApart := control.Kind == verdict.Delegate && slices.Contains(f.Delegates, control.Party)
		if !coveredApart && !slices.ContainsFunc(earlier.Effects.Control, control.SameChange) {
			return f.describe(control)
		}
	}
	for _, now := range f.sim().Accounts {
		var then verdict.Changes
		if earlier.Wallet != nil && *earlier.Wallet == now.Account {
			then = earlier.Effects.Changes
		} else if i := slices.IndexFunc(earlier.Effects.Others, func(a verdict.AccountChanges) bool { return a.Account == now.Account }); i >= 0 {
			then = earlier.Effects.Others[i].Changes
		}
		if change := f.worse(now, then); change != "" {
			return change
		}
	}
	return ""
}

func paidIn(changes verdict.Changes, payer common.Address, asset verdict.Asset) (sum verdict.Amount) {
	for _, t := range changes.Transfers {
		if t.From == payer && t.Asset == asset {
			sum = sum.Plus(t.Amount)
		}
	}
	return sum
}

// worse allows each amount to move by a twentieth, as prices do. The items of a
// collection count together, since a mint gets whichever id is next.
func (f Facts) worse(now verdict.AccountChanges, then verdict.Changes) string {
	deltaIn := func(changes verdict.Changes, asset verdict.Asset) (sum verdict.Amount) {
		for _, change := range changes.Assets {
			if change.Asset == asset {
				sum = sum.Plus(change.Delta)
			}
		}
		return sum
	}
	for _, change := range slices.Concat(now.Assets, then.Assets) {
		is, was := deltaIn(now.Changes, change.Asset), deltaIn(then, change.Asset)
		if f.Part && len(f.Meaning.Unwrapped) == 0 { // one call of a batch is held to all that the batch pays
			was = was.Min(verdict.Amount{}.Minus(paidIn(then, now.Account, change.Asset)))
		}
		rounding := paidIn(then, now.Account, change.Asset).Share(1, 1_000_000) // of what passes through
		if is.Cmp(was.Minus(was.Abs().Share(1, 20).Max(rounding))) < 0 && !f.looseBounds(change.Token, then, is.Sign() >= 0) {
			return fmt.Sprintf("the balance changes by %s, not %s", change.Quantity(is), change.Quantity(was))
		}
	}
	for _, t := range now.Transfers {
		unlogged := f.Mined() != nil && t.Asset == verdict.Native
		if t.From == now.Account && !unlogged && !f.isRefund(t) &&
			!slices.ContainsFunc(then.Transfers, func(old verdict.Transfer) bool { return old.Key() == t.Key() && old.To == t.To }) {
			return fmt.Sprintf("%s goes to %s", t.Quantity(t.Amount), t.To)
		}
	}
	for _, approval := range now.Approvals {
		if approval.Raised() && !slices.ContainsFunc(then.Approvals, func(old verdict.Approval) bool {
			return old.SameRight(approval) && (old.Unlimited || old.Amount.Plus(old.Amount.Share(1, 20)).Cmp(approval.Amount) >= 0)
		}) && (f.Mined() == nil && !f.Part || !f.asksFor(now.Account, approval)) {
			return fmt.Sprintf("%s can take %s", approval.Spender, approval.Reach())
		}
	}
	return ""
}
