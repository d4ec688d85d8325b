package reconcile

import (
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// Bumped returns the verdict whose transaction a request replaces at a higher fee, or nil.
//
// That verdict named no nonce, and no watcher saw its transaction. But the node has that very transaction waiting,
// under the nonce that the request names. It may have been asked about under any of the digests that a watcher would try.
func Bumped(view store.View, book *ledger.Ledger, in rules.Input, waiting *verdict.Subject) (*ledger.Sending, error) {
	if waiting == nil || in.Nonce() == nil || digestWithoutNonce(*waiting) != digestWithoutNonce(in.Subject) {
		return nil, nil
	}
	c := &Case{view: view, book: book, in: in, candidates: candidatesOf(in)}
	if c.isNonceReserved() {
		return nil, nil
	}
	matches, err := findMatches(view, book, in.Job, c.digests())
	if err != nil {
		return nil, err
	}
	nonce := *in.Subject.Nonce
	// The verdict that expires first is taken, since the wallet may yet use any other.
	for _, match := range matches {
		a := book.Authorisation(match.VerdictID)
		if a == nil || a.FirstNonce == nil || *a.FirstNonce > nonce || a.State == ledger.Consumed {
			continue
		}
		mayBeUsedEarlier, err := Activity{}.MayHaveUsed(view, a, &nonce)
		if err != nil {
			return nil, err
		}
		if mayBeUsedEarlier {
			continue
		}
		// One call of a batch, or a withdrawn verdict, keeps its reservation, and a later verdict is not used up in that one's place.
		if a.State != ledger.Authorised || !a.IsWhole(match.Digest) {
			break
		}
		return &ledger.Sending{
			ChainID: in.Subject.ChainID, Block: uint64(in.Block.Number), VerdictID: a.ID, Digest: match.Digest, Matches: matches,
			Terms: []ledger.Terms{ledger.TermsOf(*in.Nonce(), nil)},
		}, nil
	}
	return nil, nil
}

// isNonceReserved reports whether a verdict has reserved the subject's nonce, by itself or in a sequence that has the subject.
func (c *Case) isNonceReserved() bool {
	for range c.book.ByNonce(c.in.Subject.ChainID, *c.in.Nonce()) {
		return true
	}
	return c.ownSequence().exists()
}
