package reconcile

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/rules"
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

// mayBeUsedPastGate keeps the gate from relaying on a verdict that the wallet may have used already, by another way to the chain.
func (c *Case) mayBeUsedPastGate(a *ledger.Authorisation) bool {
	if c.in.Source != verdict.ByGate || !a.Repeatable || a.FirstNonce == nil {
		return false
	}
	if c.hasUnseenInPool(a, c.pool.Pending) || c.hasUnseenInPool(a, c.pool.Queued) || c.hasUnseenInBlocks(a) {
		return true
	}
	// A user operation has no transaction of its own, so it comes after all those that the key has sent.
	if c.in.Sent == nil {
		return MayBeUsed(c.view, a, max(c.in.Run().Nonce, c.pool.NextNonce))
	}
	// Whatever else has the transaction's own nonce is its rival, and so no second use.
	own := c.in.Sent.Nonce
	firstLater := max(own+1, *a.FirstNonce)
	return MayBeUsed(c.view, a, own) || !c.view.HasSeenAll(a.ChainID, a.Wallet, firstLater, c.pool.NextNonce)
}

// hasUnseenInPool reports whether one of the transactions that wait beside the job's is unseen, and could be an authorisation's.
// It goes by their hashes, because one can have taken the place of another that was seen with its nonce.
func (c *Case) hasUnseenInPool(a *ledger.Authorisation, waiting map[uint64]chain.Transaction) bool {
	for nonce, tx := range waiting {
		isRival := c.in.Sent != nil && nonce == c.in.Sent.Nonce
		if nonce >= *a.FirstNonce && !isRival && !c.wasSeen(nonce, tx.Hash) {
			return true
		}
	}
	return false
}

// hasUnseenInBlocks reports whether a nonce since an authorisation may have been used by a transaction that nobody saw.
// The block watcher may not have read its block yet, so one that was only seen waiting needs a receipt.
func (c *Case) hasUnseenInBlocks(a *ledger.Authorisation) bool {
	isMined := func(record store.Sent) bool {
		return record.State == verdict.Mined || slices.Contains(c.pool.Mined, *record.TxHash)
	}
	for nonce := *a.FirstNonce; nonce < c.pool.FirstNonce; nonce++ {
		seen, err := c.view.SentWith(a.ChainID, a.Wallet, nonce)
		if err != nil || !slices.ContainsFunc(seen, isMined) {
			return true
		}
	}
	return false
}

// SeenWaiting returns the hashes of a key's transactions that were last seen waiting, in the rows that start at some nonces.
func SeenWaiting(view store.View, chainID uint64, key common.Address, firstNonces []uint64) []common.Hash {
	var hashes []common.Hash
	var nonce uint64
	for _, first := range slices.Sorted(slices.Values(firstNonces)) {
		for nonce = max(nonce, first); view.HasSeen(chainID, key, nonce); nonce++ {
			// A record that cannot be read gets no receipt, and its nonce then counts as used unseen.
			seen, _ := view.SentWith(chainID, key, nonce)
			for _, record := range seen {
				if record.State == verdict.Pending && !slices.Contains(hashes, *record.TxHash) {
					hashes = append(hashes, *record.TxHash)
				}
			}
		}
	}
	return hashes
}

// wasSeen reports whether a watcher or the gate has seen a transaction of the wallet's.
func (c *Case) wasSeen(nonce uint64, hash common.Hash) bool {
	seen, err := c.view.SentWith(c.in.Subject.ChainID, *c.in.Wallet(), nonce)
	return err == nil && slices.ContainsFunc(seen, func(record store.Sent) bool { return *record.TxHash == hash })
}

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
		couldBeWaiting := a != nil && a.FirstNonce != nil && *a.FirstNonce <= nonce && !MayBeUsed(view, a, nonce)
		if !couldBeWaiting || a.State == ledger.Consumed {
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
