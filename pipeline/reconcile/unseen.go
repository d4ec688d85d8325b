package reconcile

import (
	"time"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// MayBeUsed reports whether a key may have sent an authorisation's request without a watcher having said so.
// That is so if some nonce since the verdict, and before next, has gone to a transaction that nobody saw.
func MayBeUsed(view store.View, a *ledger.Authorisation, next uint64) bool {
	if a.FirstNonce == nil {
		return false
	}
	first := *a.FirstNonce
	if !a.Repeatable {
		next = min(next, first+1)
	}
	return !view.HasSeenAll(a.ChainID, a.Wallet, first, next)
}

// Bumped returns the verdict whose transaction the job's request replaces at a higher fee, or nil.
//
// That verdict named no nonce, and no watcher saw its transaction. But the node has that very
// transaction waiting, under the nonce that the request names.
func Bumped(view store.View, book *ledger.Ledger, j *job.Job, waiting *verdict.Subject, now time.Time) *ledger.Sending {
	if waiting == nil || j.Nonce() == nil {
		return nil
	}
	digest := digestWithoutNonce(j.Subject)
	if digestWithoutNonce(*waiting) != digest {
		return nil
	}
	// If some verdict names this nonce, the waiting transaction may be that one's.
	for range book.ByNonce(j.Subject.ChainID, *j.Nonce()) {
		return nil
	}
	nonce := *j.Subject.Nonce
	// The verdict that expires first is taken, since the wallet may yet use any other.
	for a := range book.Unbound(j.Subject.ChainID, *j.Wallet(), now) {
		isUnsent := a.State == ledger.Authorised && a.IsWhole(digest)
		if isUnsent && a.FirstNonce != nil && *a.FirstNonce <= nonce && !MayBeUsed(view, a, nonce) {
			return &ledger.Sending{
				ChainID: a.ChainID, Block: uint64(j.Block.Number), VerdictID: a.ID, Digest: digest,
				Terms: []ledger.Terms{ledger.TermsOf(*j.Nonce(), nil)},
			}
		}
	}
	return nil
}
