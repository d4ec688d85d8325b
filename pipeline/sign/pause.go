package sign

import (
	"fmt"
	"slices"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// pauseIfMeant pauses the wallet of a critical verdict, if the operator has asked for that. It does so in the verdict's own
// transaction, so that no later request gets in between. A Safe's proposal and a recheck never pause, as others bring those about.
func pauseIfMeant(tx store.Tx, in rules.Input, v *verdict.Verdict) error {
	if v.Wallet == nil || v.DryRun || in.Settles != nil {
		return nil
	}
	trigger := in.Policy.PauseTriggerOf(v.ChainID, *v.Wallet)
	i := slices.IndexFunc(v.Findings, rules.IsCritical)
	if trigger == "" || i < 0 {
		return nil
	}
	var event string
	switch {
	case isBreach(in):
		// A transaction pauses once, although it is seen both pending and mined.
		event = fmt.Sprint(v.ChainID, v.Wallet, in.Sent.Hash)
	case trigger == policy.OnReject && v.Source.CanAuthorise():
		event = v.ID
	default:
		return nil
	}
	news := v.Findings[i]
	return tx.PauseAfter(event, verdict.Alert{
		Code: verdict.AlertCode(news.Code), Message: alertMessage(in, v, news),
		CreatedAt: v.CreatedAt, ChainID: v.ChainID, Wallet: v.Wallet, VerdictID: v.ID,
	})
}

// isBreach reports whether a watcher has seen something that only the wallet's key, or a right over its real assets, can bring about.
func isBreach(in rules.Input) bool {
	if !in.IsOut() {
		return false
	}
	wallet := *in.Wallet()
	mined := in.Mined()
	isSignedByKey := in.Subject.Kind == verdict.Transaction || in.Subject.Kind == verdict.Delegation
	switch {
	case in.Subject.Concerns == nil && isSignedByKey:
		return true
	case mined == nil || !in.Simulation.Succeeded():
		// Anyone can send a Safe transaction or a user operation with made-up signatures. Only its execution shows that they hold.
		return false
	case in.Subject.Concerns == nil:
		return mined.HasSucceeded(wallet)
	}
	isRealLoss := func(t verdict.Transfer) bool { return in.Policy.VouchesFor(in.Network, wallet, t.Asset) }
	isRealRight := func(right verdict.Approval) bool {
		return right.Raised() && in.Policy.VouchesFor(in.Network, wallet, right.Asset)
	}
	return mined.Acts(wallet) || slices.ContainsFunc(in.Unexplained, isRealLoss) ||
		slices.ContainsFunc(in.Simulation.Accounts[0].Approvals, isRealRight)
}
