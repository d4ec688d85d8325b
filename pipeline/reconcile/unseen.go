package reconcile

import (
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxNoncesExamined bounds the search for an unseen transaction. Past that many, one is taken to be there.
const maxNoncesExamined = 256

// Activity is what the node shows of a wallet's sendings, which the store may not have yet.
type Activity struct {
	chain.Pool
	// IsUnknown is set if the node did not answer. It is also set if the wallet has code, and
	// so can act without its key's nonce, in blocks that the block watcher has yet to read.
	IsUnknown bool
	// Orphaned has the verdicts with no nonce whose block is not known to be on the chain. The wallet's last
	// transactions may have left with that block, so its request may have been sent with any of their nonces.
	Orphaned []string
}

// MayHaveUsed reports whether a key may have sent an authorisation's request without a watcher having said so.
// That is so if some nonce since the verdict has gone to a transaction that nobody saw.
//
// own is the nonce of a transaction that is about to use the authorisation, or nil. All nonces before it must be accounted for.
// Whatever else waits under it is that transaction's rival, and so no second use.
func (activity Activity) MayHaveUsed(view store.View, a *ledger.Authorisation, own *uint64) (bool, error) {
	if a.FirstNonce == nil {
		return false, nil
	}
	if slices.Contains(activity.Orphaned, a.ID) {
		return true, nil
	}
	nonces, areAll := activity.noncesSince(*a.FirstNonce, own)
	if !a.Repeatable {
		nonces = slices.DeleteFunc(nonces, func(nonce uint64) bool { return nonce != *a.FirstNonce })
	} else if !areAll {
		return true, nil
	}
	for _, nonce := range nonces {
		records, err := view.SentWith(a.ChainID, a.Wallet, nonce)
		if err != nil {
			return false, err
		}
		if !activity.isAmong(records, nonce) {
			return true, nil
		}
	}
	return false, nil
}

// noncesSince returns the nonces from first on that a transaction other than the one with own has, or may have.
func (activity Activity) noncesSince(first uint64, own *uint64) (nonces []uint64, areAll bool) {
	end := max(first, activity.FirstNonce, activity.NextNonce)
	if own != nil {
		end = max(end, *own)
	}
	count := min(end-first, maxNoncesExamined)
	for i := range count {
		nonces = append(nonces, first+i)
	}
	nonces = slices.AppendSeq(nonces, maps.Keys(activity.Pending))
	nonces = slices.AppendSeq(nonces, maps.Keys(activity.Queued))
	nonces = slices.DeleteFunc(nonces, func(nonce uint64) bool {
		isRival := own != nil && nonce == *own && nonce >= activity.FirstNonce
		return nonce < first || isRival
	})
	slices.Sort(nonces)
	return slices.Compact(nonces), count == end-first
}

// isAmong reports whether the transaction that has a nonce is one of those that were seen with it.
// Where it can, it goes by hashes, because an unseen transaction can have taken the place of a seen one.
func (activity Activity) isAmong(records []store.Sent, nonce uint64) bool {
	waiting, isShown := activity.Pending[nonce]
	if !isShown {
		waiting, isShown = activity.Queued[nonce]
	}
	return slices.ContainsFunc(records, func(record store.Sent) bool {
		switch {
		case nonce < activity.FirstNonce:
			// The block watcher may not have read its block yet, so one that was only seen waiting needs a receipt.
			return record.State == verdict.Mined || slices.Contains(activity.Mined, *record.TxHash)
		case isShown:
			return *record.TxHash == waiting.Hash
		default:
			return record.State == verdict.Mined || record.State == verdict.Pending
		}
	})
}

// mayBeUsedPastGate keeps the gate from relaying on a verdict that the wallet may have used already, by another way to the chain.
func (c *Case) mayBeUsedPastGate(a *ledger.Authorisation) (bool, error) {
	switch {
	case c.in.Source != verdict.ByGate || !a.Repeatable:
		return false, nil
	case c.activity.IsUnknown || a.MayHaveHiddenUse:
		return true, nil
	case c.in.Sent == nil:
		// A user operation has no transaction of its own.
		return c.activity.MayHaveUsed(c.view, a, nil)
	default:
		return c.activity.MayHaveUsed(c.view, a, &c.in.Sent.Nonce)
	}
}

// SeenWaiting returns the hashes of a key's transactions that were last seen waiting, in the rows that start at some nonces.
func SeenWaiting(view store.View, chainID uint64, key common.Address, firstNonces []uint64) ([]common.Hash, error) {
	var (
		hashes []common.Hash
		nonce  uint64
	)
	for _, first := range slices.Sorted(slices.Values(firstNonces)) {
		for nonce = max(nonce, first); ; nonce++ {
			records, err := view.SentWith(chainID, key, nonce)
			if err != nil {
				return nil, err
			}
			if len(records) == 0 {
				break
			}
			for _, record := range records {
				if record.State == verdict.Pending && !slices.Contains(hashes, *record.TxHash) {
					hashes = append(hashes, *record.TxHash)
				}
			}
		}
	}
	return hashes, nil
}
