package reconcile

import (
	"slices"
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
	// The same goes for a sequence that has the transaction.
	if reservedSequence(book, digestFor(j.Subject, j.Subject)) != nil {
		return nil
	}
	nonce := *j.Subject.Nonce
	// The verdict that expires first is taken, since the wallet may yet use any other.
	var candidates []*ledger.Authorisation
	for a := range book.Unbound(j.Subject.ChainID, *j.Wallet(), now) {
		isAlike := a.HasRoomFor(digest) || slices.Contains(strippedDigests(view, a), digest)
		couldBeWaiting := isAlike && a.FirstNonce != nil && *a.FirstNonce <= nonce && !MayBeUsed(view, a, nonce)
		if couldBeWaiting && a.State != ledger.Consumed {
			candidates = append(candidates, a)
		}
	}
	// A batch or a withdrawn verdict keeps its reservation, and no later verdict may give up its own in that one's place.
	if len(candidates) == 0 || candidates[0].State != ledger.Authorised || !candidates[0].IsWhole(digest) {
		return nil
	}
	sending := &ledger.Sending{
		ChainID: j.Subject.ChainID, Block: uint64(j.Block.Number), VerdictID: candidates[0].ID, Digest: digest,
		Terms: []ledger.Terms{ledger.TermsOf(*j.Nonce(), nil)},
	}
	for _, other := range candidates {
		sending.Others = append(sending.Others, other.ID)
	}
	return sending
}
