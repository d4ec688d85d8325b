package reconcile

import (
	"github.com/ethereum/go-ethereum/common"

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
func Bumped(view store.View, book *ledger.Ledger, j *job.Job, waiting *verdict.Subject) (*ledger.Sending, error) {
	if !isBumpOfUnreserved(book, j, waiting) {
		return nil, nil
	}
	digest := digestWithoutNonce(j.Subject)
	matches, err := findMatches(view, book, j, []common.Hash{digest})
	if err != nil {
		return nil, err
	}
	nonce := *j.Subject.Nonce
	// The verdict that expires first is taken, since the wallet may yet use any other.
	for _, match := range matches {
		a := book.Authorisation(match.VerdictID)
		couldBeWaiting := a != nil && a.FirstNonce != nil && *a.FirstNonce <= nonce && !MayBeUsed(view, a, nonce)
		if !couldBeWaiting || a.State == ledger.Consumed {
			continue
		}
		// A batch or a withdrawn verdict keeps its reservation, and a later verdict is not used up in that one's place.
		if a.State != ledger.Authorised || !a.IsWhole(digest) {
			break
		}
		return &ledger.Sending{
			ChainID: j.Subject.ChainID, Block: uint64(j.Block.Number), VerdictID: a.ID, Digest: digest, Matches: matches,
			Terms: []ledger.Terms{ledger.TermsOf(*j.Nonce(), nil)},
		}, nil
	}
	return nil, nil
}

// isBumpOfUnreserved reports whether a request repeats a waiting transaction, for which no verdict has reserved its nonce.
func isBumpOfUnreserved(book *ledger.Ledger, j *job.Job, waiting *verdict.Subject) bool {
	if waiting == nil || j.Nonce() == nil || digestWithoutNonce(*waiting) != digestWithoutNonce(j.Subject) {
		return false
	}
	for range book.ByNonce(j.Subject.ChainID, *j.Nonce()) {
		return false
	}
	return reservedSequence(book, digestFor(j.Subject, j.Subject)) == nil
}
