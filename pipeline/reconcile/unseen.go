package reconcile

import (
	"slices"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// MayBeUsed reports whether an authorisation has been used, or may have been without a watcher having said so yet.
// It goes by the nonce of the job's wallet, at the job's block.
func MayBeUsed(view store.View, book *ledger.Ledger, a *ledger.Authorisation, job *pipeline.Job) bool {
	switch a.State {
	case ledger.Sent, ledger.Mined, ledger.Consumed:
		return true
	case ledger.Authorised, ledger.Superseded:
	default:
		return false
	}
	wallet := job.Subject.Wallet()
	if job.Simulation == nil || wallet == nil || *wallet != a.Wallet || job.Subject.ChainID != a.ChainID {
		return false
	}
	first, isKeys := book.FirstNonce(a)
	if !isKeys {
		return false
	}
	const mostExamined = 256
	last := job.Simulation.Nonce
	if !a.Repeatable {
		last = min(last, first+1)
	}
	for nonce := first; nonce < last; nonce++ {
		seen, err := view.SentWith(a.ChainID, a.Wallet, nonce)
		isAccountedFor := slices.ContainsFunc(seen, func(s store.Sent) bool { return s.State == verdict.Mined || s.State == verdict.Pending })
		if err != nil || !isAccountedFor || nonce-first == mostExamined {
			return true
		}
	}
	return false
}

// Bumped returns the verdict whose transaction the job's request replaces at a higher fee, or nil.
//
// That verdict named no nonce, and no watcher saw its transaction. But the node has something waiting under the
// nonce that the request names, and the verdict is the only one of the wallet's that it can have been sent under.
func Bumped(book *ledger.Ledger, job *pipeline.Job, nextPendingNonce uint64) *ledger.Sending {
	subject := job.Subject
	if subject.Kind != verdict.Transaction || job.Nonce() == nil || !job.Simulation.Succeeded() {
		return nil
	}
	if *subject.Nonce != job.Simulation.Nonce || nextPendingNonce <= *subject.Nonce {
		return nil
	}
	a := book.OnlyUnsent(subject.ChainID, *job.Nonce())
	digest := digestWithoutNonce(job)
	if a == nil || !a.IsWhole(digest) {
		return nil
	}
	return &ledger.Sending{
		ChainID: subject.ChainID, Block: uint64(job.Block.Number), VerdictID: a.ID, Digest: digest,
		Terms: []ledger.Terms{ledger.TermsOf(*job.Nonce(), nil)},
	}
}
