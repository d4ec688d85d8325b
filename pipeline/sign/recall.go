package sign

import (
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// recall looks up what the rules need to know of the past. waiting is what the node has under the request's nonce, or nil.
func (j *judgement) recall(waiting *verdict.Subject) error {
	facts := &j.facts
	if !facts.IsThirdParty() {
		if err := errors.Join(j.memory.Compare(facts.Job), j.memory.Note(facts.Job, facts.Policy.Wallets, facts.Now)); err != nil {
			return err
		}
	}
	restoration, err := j.view.Restoration()
	if err != nil {
		return err
	}
	if restoration != nil {
		facts.BackupEnd = &restoration.Verdicts
	}
	j.recallPayees()
	if err := errors.Join(j.recallHashes(), j.recallReview()); err != nil || !j.isBooked() {
		return err
	}
	// However often a request has been judged again, its first authorisation holds its budget.
	holder, err := j.firstAuthorisation()
	switch {
	case err != nil || holder != "" && facts.Source == verdict.Recheck:
		return err
	case holder != "":
		j.book.Yield(holder)
	}
	if bumped := reconcile.Bumped(j.view, j.book, facts.Job, waiting); bumped != nil {
		j.book.Send(*bumped)
	}
	j.tryBooking()
	return nil
}

// recallPayees counts what a Safe has paid as familiar when its owner drives it, too.
func (j *judgement) recallPayees() {
	j.facts.Paid = map[common.Address]bool{}
	wallet, actors := j.facts.Wallet(), j.facts.Meaning.Actors
	if wallet == nil {
		return
	}
	payers := slices.Concat([]common.Address{*wallet}, actors[min(1, len(actors)):])
	for _, party := range j.facts.Parties() {
		for _, payer := range payers {
			for _, payee := range j.view.PayeesLike(payer, party) {
				j.recallPayee(payee)
			}
		}
	}
}

// recallPayee forgets a payment that was asked about and never made. That may well have been to a mistyped address.
func (j *judgement) recallPayee(payee store.Payee) {
	state := ledger.Mined
	if a := j.book.Authorisation(payee.VerdictID); a != nil {
		state = a.State
	}
	switch state {
	case ledger.Mined, ledger.Consumed:
		j.facts.Paid[payee.Address] = true
		j.paidForGood = append(j.paidForGood, payee.Address)
	case ledger.Authorised, ledger.Superseded, ledger.Sent:
		j.facts.Paid[payee.Address] = true
		j.hasOpenPayee = true
	}
}

func (j *judgement) recallHashes() (err error) {
	j.facts.Checked = map[common.Hash]*verdict.Verdict{}
	hashes := j.facts.Meaning.Hashes
	if j.facts.Simulation != nil {
		hashes = slices.Concat(hashes, j.facts.Simulation.Seen.Hashes)
	}
	for _, signed := range hashes {
		if j.facts.Checked[signed.Hash], err = j.checked(signed.Hash); err != nil {
			return err
		}
	}
	return nil
}

// checked returns the verdict that speaks for a hash. Someone who asks needs one that
// may still be used. For a watcher, the newest word on it will do.
func (j *judgement) checked(hash common.Hash) (*verdict.Verdict, error) {
	if !j.facts.Source.Asks() {
		v, err := reconcile.Decoded(j.view.Newest(hash))
		if v != nil && onlooked(v, j.facts.Policy) {
			return nil, err
		}
		return v, err
	}
	for a := range j.book.Naming(hash) {
		if a.Usable(j.facts.Now) {
			return reconcile.Decoded(j.view.Verdict(a.ID))
		}
		if j.facts.Now.After(a.ExpiresAt) {
			break
		}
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

// recallReview reads the verdict that the operator settles.
func (j *judgement) recallReview() (err error) {
	settles := j.facts.Settles
	if settles == nil {
		return nil
	}
	if j.view.Successor(settles.VerdictID) != nil {
		return store.ErrSettled
	}
	j.facts.Earlier, err = reconcile.Decoded(j.view.Verdict(settles.VerdictID))
	return err
}

// firstAuthorisation returns the id of the verdict that authorised a request which is now judged again, or "".
func (j *judgement) firstAuthorisation() (_ string, err error) {
	v := j.facts.Earlier
	if j.facts.Source == verdict.Recheck {
		v = j.facts.Previous
	}
	for v != nil && !v.Authorises && err == nil {
		v, err = reconcile.Decoded(j.view.Verdict(v.Supersedes))
	}
	if err != nil || v == nil {
		return "", err
	}
	return v.ID, nil
}
