package sign

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/policy"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// recall looks up what the rules need to know of the past.
func recall(tx store.Tx, facts rules.Facts) (history rules.History, err error) {
	history.Paid, history.Checked = map[common.Address]bool{}, map[common.Hash]*verdict.Verdict{}
	if wallet := facts.Subject.Wallet(); wallet != nil {
		for _, party := range facts.Parties() {
			tx.PayeesLike(*wallet, party, facts.Network.ID, history.Paid)
			// What a Safe has paid is known when its owner drives it too.
			for _, actor := range facts.Meaning.Actors[min(1, len(facts.Meaning.Actors)):] {
				tx.PayeesLike(actor, party, facts.Network.ID, history.Paid)
			}
		}
	}
	hashes := facts.Meaning.Hashes
	if facts.Simulation != nil {
		hashes = slices.Concat(hashes, facts.Simulation.Seen.Hashes)
	}
	for _, signed := range hashes {
		if history.Checked[signed.Hash], err = checked(tx, facts, signed.Hash); err != nil {
			return history, err
		}
	}
	if facts.Settles != nil {
		if tx.Successor(facts.Settles.VerdictID) != nil {
			return history, refusal{store.ErrSettled}
		}
		if history.Earlier, err = reconcile.Decoded(tx.Verdict(facts.Settles.VerdictID)); err != nil {
			return history, err
		}
	}
	reserved := facts.Cover != nil
	switch {
	case facts.Source == verdict.Recheck:
		var holder *verdict.Verdict
		holder, err = reservation(tx, facts.Previous)
		reserved = holder != nil
	case facts.Settles != nil && facts.Settles.Approve && slotOf(facts, *facts.Subject.Wallet()) == "": // in a slot, the two share one
		var holder *verdict.Verdict
		if holder, err = reservation(tx, history.Earlier); holder != nil {
			err = tx.Release(holder.ID) // the approval makes its own
		}
	}
	if err == nil && !reserved {
		history.Spends, err = spendsOf(tx, facts)
	}
	return history, err
}

// reservation returns the verdict that holds a request's budget, however often it has been judged again, or nil.
func reservation(tx store.Tx, v *verdict.Verdict) (_ *verdict.Verdict, err error) {
	for v != nil && v.Source == verdict.Recheck && err == nil {
		v, err = reconcile.Decoded(tx.Verdict(v.Supersedes))
	}
	if err != nil || v == nil || !v.Authorises {
		return nil, err
	}
	return v, nil
}

// checked returns the verdict that speaks for a hash. Someone who asks needs a live
// one that authorises. For a watcher, the newest word on it will do.
func checked(tx store.Tx, facts rules.Facts, hash common.Hash) (*verdict.Verdict, error) {
	if !facts.Source.Asks() {
		v, err := reconcile.Decoded(tx.Newest(hash))
		if v != nil && onlooked(v, facts.Policy) {
			return nil, err
		}
		return v, err
	}
	for sealed := range tx.Authorising(hash) {
		if v, err := reconcile.Decoded(sealed); err != nil || facts.Now.Before(v.ExpiresAt) {
			return v, err
		}
		break
	}
	return nil, nil
}

// onlooked reports whether a verdict is there only because an agent has, or once had, its address watched.
func onlooked(v *verdict.Verdict, current *policy.Policy) bool {
	if v.Source.Asks() || v.Wallet == nil {
		return false
	}
	wasSent := v.Source == verdict.FromMempool || v.Source == verdict.FromBlock
	return current.OnlyWatches(v.ChainID, *v.Wallet) || wasSent && !current.Wallets.Has(v.ChainID, *v.Wallet)
}
