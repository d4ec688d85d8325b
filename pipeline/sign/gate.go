package sign

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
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

// askAboutPool asks the node what waits of a wallet's, so that the gate uses no verdict whose transaction went past it.
// It runs outside the writer. It costs a round trip, so it asks only if the wallet has a verdict that the answer bears on.
func (s *Signer) askAboutPool(j *job.Job) chain.Pool {
	if j.Source != verdict.ByGate || s.Lookout == nil || j.Wallet() == nil {
		return chain.Pool{}
	}
	chainID := j.Subject.ChainID
	wallet := *j.Wallet()
	var (
		firstNonces []uint64
		seen        []common.Hash
	)
	err := s.Store.View(func(view store.View) error {
		book := view.Ledger(s.Clock.Now())
		for authorisation := range book.Unbound(chainID, wallet) {
			if authorisation.FirstNonce != nil {
				firstNonces = append(firstNonces, *authorisation.FirstNonce)
			}
		}
		seen = reconcile.SeenWaiting(view, chainID, wallet, firstNonces)
		return book.Err()
	})
	if err == nil && len(firstNonces) == 0 {
		return chain.Pool{}
	}
	ctx, cancel := context.WithTimeout(context.Background(), refreshTime)
	defer cancel()
	return s.Lookout.Pool(ctx, chainID, wallet, seen)
}
