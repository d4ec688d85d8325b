package notify

import (
	"fmt"
	"strings"

	"github.com/clearwatch/clearwatch/verdict"
)

// reviewText gathers all that the operator must see of a review before approving it.
type reviewText struct {
	subject
	lines []string
}

func describeReview(about subject) string {
	r := &reviewText{subject: about}
	v := about.review
	r.add("%s", v.Summary)
	if !strings.Contains(about.alert.Message, v.Summary) {
		// The alert has a cause of its own, such as a change since the request was first judged.
		r.add("%s", about.alert.Message)
	}
	r.heading("Findings")
	for _, finding := range v.Findings {
		r.add("- %s (%s): %s %s", finding.Code, finding.Severity, finding.Message, finding.Remedy.Words())
	}
	r.heading("Effects")
	r.addEffects()
	r.heading("Budget after")
	r.addBudgets()
	if v.Note != "" {
		r.heading("The agent's note, which nothing has checked")
		r.add("%s", verdict.Quote(v.Note))
	}
	return strings.Join(r.lines, "\n") + "\n"
}

func (r *reviewText) heading(text string) { r.lines = append(r.lines, "\n"+text) }

// add makes one line, so that outside text cannot pass for another of ours.
func (r *reviewText) add(format string, args ...any) {
	r.lines = append(r.lines, harmless(fmt.Sprintf(format, args...)))
}

// addEffects adds what the request says where no run shows what it does.
func (r *reviewText) addEffects() {
	v := r.review
	before := len(r.lines)
	r.addChanges("- ", v.Effects.Changes)
	for _, other := range v.Effects.Others {
		r.addChanges("- For "+r.name(other.Account)+": ", other.Changes)
	}
	for _, control := range v.Effects.Control {
		r.add("- Control: %s", control.Describe(r.name))
	}
	switch {
	case v.Evidence.Engine == "signature":
		r.add("- A signature cannot be run. It says:")
		r.addCalls(v.Calls)
	case v.Evidence.Engine == "" || v.Effects.Revert != "":
		r.add("- Not known, since it failed or could not be run. It says:")
		r.addCalls(v.Calls)
	case len(r.lines) == before:
		r.add("- Nothing leaves or arrives")
	}
	fee := v.Effects.Fee
	switch {
	case fee != nil && fee.Paymaster != nil:
		r.add("- Fee: about %s, paid by %s", fee.Quantity(fee.Total), fee.Paymaster)
	case fee != nil:
		r.add("- Fee: about %s", fee.Quantity(fee.Total))
	}
}

// addChanges goes by balances, and adds the transfers for the sake of their parties.
func (r *reviewText) addChanges(prefix string, changes verdict.Changes) {
	for _, change := range changes.Assets {
		direction := "Arrives"
		if change.Delta.Sign() < 0 {
			direction = "Leaves"
		}
		r.add("%s%s: %s%s", prefix, direction, change.Quantity(change.Delta.Abs()), r.contractOf(change.Token))
	}
	for _, transfer := range changes.Transfers {
		if r.review.Wallet == nil || transfer.To != *r.review.Wallet {
			r.add("%sGoes to %s: %s", prefix, r.name(transfer.To), transfer.Quantity(transfer.Amount))
		}
	}
	for _, approval := range changes.Approvals {
		if approval.IsRemainder() {
			r.add("%s%s%s", prefix, approval.DescribeFor(r.name(approval.Spender)), r.contractOf(approval.Token))
			continue
		}
		r.add("%sAllows %s to take %s%s", prefix, r.name(approval.Spender), approval.DescribeAllowance(), r.contractOf(approval.Token))
	}
}

// contractOf gives the address of a token that is not listed, since any token can call itself USDC.
func (r *reviewText) contractOf(token verdict.Token) string {
	if !token.Asset.IsToken() || token.Symbol == "" || r.network.IsListedToken(token.Asset) {
		return ""
	}
	return " (token " + token.Asset.Address().Hex() + ")"
}

func (r *reviewText) addCalls(calls []verdict.Call) {
	for _, call := range calls {
		if call.To != nil {
			r.add("> %s, at %s", call.Intent, r.name(*call.To))
		} else {
			r.add("> %s", call.Intent)
		}
		for _, field := range call.Fields {
			r.add("> %s: %s", field.Label, field.Value)
		}
		r.addCalls(call.Calls)
	}
}

func (r *reviewText) addBudgets() {
	if len(r.review.BudgetsAfter) == 0 {
		r.add("- Nothing is counted for it yet")
	}
	for _, budget := range r.review.BudgetsAfter {
		inWords := verdict.Dollars
		if budget.Token != nil {
			inWords = budget.Token.Quantity
		}
		standing := inWords(budget.Left) + " left of"
		if budget.Left.Sign() < 0 {
			standing = inWords(budget.Left.Abs()) + " OVER"
		}
		r.add("- %s %s a %s%s", standing, inWords(budget.Limit), budget.Period, r.remarkOn(budget))
	}
}

func (r *reviewText) remarkOn(budget verdict.BudgetAfter) string {
	var remark string
	switch {
	case budget.Hard:
		remark = " (the hard cap)"
	case budget.Kind == verdict.DefaultLimit:
		remark = " (the default)"
	case budget.Kind == verdict.FeeLimit:
		remark = " (fees)"
	}
	if r.review.Wallet == nil || budget.Wallet != *r.review.Wallet {
		remark += ", for " + r.name(budget.Wallet)
	}
	return remark
}
