package rules

import (
	"fmt"
	"slices"

	"github.com/clearwatch/clearwatch/verdict"
)

// settle applies the operator's word. An approval covers what the operator was
// shown and no more: a new finding, or worse effects, leave the request open.
func (f Facts) settle(found findings) findings {
	if !f.Settles.Approve {
		return append(operatorDenied.reject("The operator has denied this request; do not sign it."), found...)
	}
	if change := f.changeSince(found); change != "" {
		return append(verdictStale.review("The approval was stopped, because since the verdict %s %s; look again.", f.Earlier.ID, change), found...)
	}
	for i := range found {
		found[i].Severity = verdict.SeverityNote
	}
	return append(operatorApproved.note("The operator has approved this request, with the findings below."), found...)
}

func (f Facts) changeSince(found findings) string {
	if f.Block == nil {
		return "the chain could not be read"
	}
	accepted := map[string]int{}
	for _, finding := range f.Earlier.Findings {
		if finding.Severity == verdict.SeverityReview {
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
	for _, then := range f.Earlier.Evidence.Accounts {
		now, met := f.Accounts[then.Address]
		if met && (fmt.Sprint(now.CodeHash) != fmt.Sprint(then.CodeHash) || now.Proxy != nil && then.Proxy != nil && *now.Proxy != *then.Proxy) {
			return "the code of " + f.name(then.Address) + " has changed"
		}
	}
	now, then := f.sim().Effects(), f.Earlier.Effects
	for _, control := range now.Control {
		if !slices.ContainsFunc(then.Control, control.SameChange) {
			return "it has come to mean that " + f.describe(control)
		}
	}
	change := worse(now.Changes, then.Changes)
	for _, other := range now.Others {
		var before verdict.Changes
		if i := slices.IndexFunc(then.Others, func(a verdict.AccountChanges) bool { return a.Account == other.Account }); i >= 0 {
			before = then.Others[i].Changes
		}
		if change == "" {
			change = worse(other.Changes, before)
		}
	}
	return change
}

// worse allows each amount to move by a twentieth, as prices do.
func worse(now, then verdict.Changes) string {
	deltaIn := func(changes verdict.Changes, token verdict.Token) verdict.Amount {
		if i := slices.IndexFunc(changes.Assets, func(c verdict.AssetChange) bool { return c.Key() == token.Key() }); i >= 0 {
			return changes.Assets[i].Delta
		}
		return verdict.Amount{}
	}
	for _, change := range slices.Concat(now.Assets, then.Assets) {
		is, was := deltaIn(now, change.Token), deltaIn(then, change.Token)
		if is.Cmp(was.Minus(was.Abs().Share(1, 20))) < 0 {
			return fmt.Sprintf("the balance changes by %s, not %s", change.Quantity(is), change.Quantity(was))
		}
	}
	for _, t := range now.Transfers {
		if !slices.ContainsFunc(then.Transfers, func(old verdict.Transfer) bool { return old.Key() == t.Key() && old.To == t.To }) {
			return fmt.Sprintf("%s goes to %s", t.Quantity(t.Amount), t.To)
		}
	}
	for _, approval := range now.Approvals {
		if approval.Raised() && !slices.ContainsFunc(then.Approvals, func(old verdict.Approval) bool {
			return old.SameRight(approval) && old.Amount.Cmp(approval.Amount) >= 0
		}) {
			return fmt.Sprintf("%s can take %s", approval.Spender, approval.Reach())
		}
	}
	return ""
}
