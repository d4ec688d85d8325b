package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/verdict"
)

// RejectedSent is the code of a transaction that was sent in spite of its verdict.
const RejectedSent = "rejected-transaction-sent"

const (
	rejectedSent         code = RejectedSent
	uncheckedTransaction code = "unchecked-transaction"
	unexpectedOutflow    code = "unexpected-outflow"
)

const moveFunds = "if that was not you, move the funds to a new key"

// RefusesIntent reports whether a verdict says no for a reason that the bare transaction does not show.
func RefusesIntent(v *verdict.Verdict) bool {
	isNotMeant := v.Decision == verdict.Reject && (intentMismatch.isIn(v) || amountScale.isIn(v))
	return operatorDenied.isIn(v) || isNotMeant && v.Source != verdict.ByGate
}

// refusedBefore keeps the gate from relaying what the operator denied, or what the agent did not mean.
func refusedBefore(in Input) findings {
	if in.Source != verdict.ByGate || in.Refusal == nil || in.Cover != nil {
		return nil
	}
	return findings{intentMismatch.reject(
		"The verdict %s refused this very transaction; if it is right after all, ask about it again before sending it.", in.Refusal.ID)}
}

// sentUnchecked finds a key that was used past the guard.
func sentUnchecked(in Input) findings {
	if !in.IsOut() || in.Cover != nil {
		return nil
	}
	name := in.Name(*in.Wallet())
	if in.Refusal != nil {
		return findings{rejectedSent.reject(
			"It was sent for %s although the verdict %s did not allow it; find out who sent it.", name, in.Refusal.ID)}
	}
	party, _ := in.Policy.Followed().Find(in.Network.ID, *in.Wallet())
	// Someone else's transaction that gives no new right may have needed no signature.
	givesRight := in.Simulation.Succeeded() && len(in.Simulation.Accounts[0].Approvals) > 0
	if !party.RequireCheck || in.Subject.Concerns != nil && !givesRight {
		return nil
	}
	return findings{whyUnchecked(in, name)}
}

func whyUnchecked(in Input, name string) verdict.Finding {
	switch {
	case in.Subject.Concerns != nil:
		// A token's log is its own word, so it does not show that anything was signed.
		return uncheckedTransaction.reject("In someone else's transaction, a token logs a new right over the assets of %s, "+
			"as it does for a permit, and no verdict allows that; if it was not meant, revoke it at once.", name)
	case in.UsedUp != "":
		return uncheckedTransaction.reject(
			"%s has used the verdict %s a second time; each covers one transaction, so %s.", name, in.UsedUp, moveFunds)
	case in.Revoked != "":
		return uncheckedTransaction.reject("%s sent it although the verdict %s had been revoked; find out who sent it.", name, in.Revoked)
	case in.Expired != "":
		return uncheckedTransaction.reject("%s sent it after the verdict %s had expired; ask again before sending.", name, in.Expired)
	default:
		return uncheckedTransaction.reject("The key of %s signed this, and the guard was never asked; %s.", name, moveFunds)
	}
}

// unexplainedOutflows finds what others take from the wallet. It leaves what a Safe's owners or a trusted module spend to the other rules.
func unexplainedOutflows(in Input) (found findings) {
	if len(in.Unexplained) == 0 {
		return nil
	}
	wallet := *in.Wallet()
	means := "an allowance or a delegate"
	untrusted := slices.DeleteFunc(in.Mined().Modules(wallet), in.IsListed)
	if len(untrusted) > 0 {
		means = "the module " + in.Name(untrusted[0])
	} else if in.Mined().Acts(wallet) {
		return nil
	}
	for _, t := range in.Unexplained {
		recipient := ""
		if t.To != nobody {
			recipient = " for " + in.Name(t.To)
		}
		found = append(found, unexpectedOutflow.reject(
			"%s left %s%s through %s, and no verdict explains it; if it is not yours, revoke that right at once.",
			t.Quantity(t.Amount), in.Name(wallet), recipient, means))
	}
	return found
}
