package sign

import (
	"slices"

	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// If several verdicts allow a transaction, the ledger may count it beside all of them. That surplus is no new loss: whichever
// verdict the wallet meant was held to the budgets when it was given. So the gate does not stop the transaction for it.
//
// The ledger also raises each of those verdicts to the costliest. The gate does hold that rise to the budgets,
// because it later relays whatever fits a reservation, and so each of them could be signed at that cost.

// isLiveUseAtGate reports whether the gate is asked to relay a sending under a verdict that has not expired.
func (j *judgement) isLiveUseAtGate(sending ledger.Sending) bool {
	return j.in.Source == verdict.ByGate && sending.VerdictID != "" && !sending.Late
}

// tryAsSureUse finds what a sending at the gate adds if it is not counted twice. It leaves the job's change set alone.
func (j *judgement) tryAsSureUse(sending ledger.Sending) {
	if !j.isLiveUseAtGate(sending) {
		return
	}
	sending.AsIfSure = true
	j.sureUse = j.book.Fork()
	j.sureUse.Send(sending)
}

// usesVerdictWithinBudgets reports whether a job at the gate uses a live verdict that fitted the present budgets.
// A call of a batch is judged anew, and would otherwise be stopped for the surplus that an earlier call has left.
func (j *judgement) usesVerdictWithinBudgets() (bool, error) {
	sending := j.past.Sending()
	if !j.isLiveUseAtGate(sending) {
		return false, nil
	}
	used := j.book.Authorisation(sending.VerdictID)
	if used == nil || used.EndedByPause {
		return false, nil
	}
	v, err := reconcile.Decoded(j.view.Verdict(used.ID))
	if err != nil || v == nil {
		return false, err
	}
	return v.Evidence.PolicyHash == j.in.Policy.Hash && !slices.ContainsFunc(v.Findings, rules.IsAboutBudget), nil
}
