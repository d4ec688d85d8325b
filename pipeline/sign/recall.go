package sign

import (
	"errors"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// recall looks up what the rules need to know of the past, budgets apart.
func (j *judgement) recall() error {
	in := &j.in
	if !in.IsThirdParty() {
		if err := errors.Join(j.memory.Compare(in.Job), j.memory.RecordUsers(in.Job, in.Policy.Wallets, in.Now)); err != nil {
			return err
		}
	}
	restoration, err := j.view.Restoration()
	if err != nil {
		return err
	}
	if restoration != nil {
		in.BackupEnd = &restoration.Verdicts
	}
	j.recallPayees()
	return errors.Join(j.recallHashes(), j.recallReview())
}

// recallPayees counts what a Safe has paid as familiar when its owner drives it, too.
func (j *judgement) recallPayees() {
	j.in.Paid = map[common.Address]bool{}
	wallet := j.in.Wallet()
	if wallet == nil {
		return
	}
	payers := j.in.Meaning.Actors
	if len(payers) == 0 {
		payers = []common.Address{*wallet}
	}
	for _, party := range rules.Parties(j.in.Facts) {
		for _, payer := range payers {
			for _, payee := range j.view.PayeesLike(payer, party) {
				j.recallPayee(payee)
			}
		}
	}
}

// recallPayee forgets a payment that was asked about and never made. That may well have been to a mistyped address.
func (j *judgement) recallPayee(payee store.Payee) {
	if j.in.HidesPayees(payee.Address) {
		return
	}
	// A payee's record names no verdict once the payment has been mined.
	state := ledger.Mined
	if authorisation := j.book.Authorisation(payee.VerdictID); authorisation != nil {
		state = authorisation.State
	}
	switch state {
	case ledger.Mined, ledger.Consumed:
		j.in.Paid[payee.Address] = true
		j.paidForGood = append(j.paidForGood, payee.Address)
	case ledger.Authorised, ledger.Superseded, ledger.Sent:
		j.in.Paid[payee.Address] = true
		j.hasOpenPayee = true
	}
}

func (j *judgement) recallHashes() error {
	j.in.Checked = map[common.Hash]*verdict.Verdict{}
	for _, signed := range j.in.SignedHashes() {
		v, err := j.verdictOnHash(signed.Hash)
		if err != nil {
			return err
		}
		j.in.Checked[signed.Hash] = v
	}
	return nil
}

// verdictOnHash returns the verdict that speaks for a hash, or nil. Someone who asks needs one that may still be used,
// and whose own digest it is: a signature on a SafeOp's userOpHash, for one, would not end at the deadline that was judged.
// For a watcher, the newest word on it will do.
func (j *judgement) verdictOnHash(hash common.Hash) (*verdict.Verdict, error) {
	if !j.in.Source.CanAuthorise() {
		v, err := reconcile.Decoded(j.view.Newest(hash))
		if v != nil && isAboutThirdParty(v, j.in.Policy) {
			return nil, err
		}
		return v, err
	}
	for authorisation := range j.book.ByDigest(hash) {
		if authorisation.IsOwnDigest(hash) && j.canRelyOn(authorisation.ID) {
			return reconcile.Decoded(j.view.Verdict(authorisation.ID))
		}
		// They come newest first, so the rest have expired too.
		if j.in.Now.After(authorisation.ExpiresAt) {
			break
		}
	}
	return nil, nil
}

// canRelyOn reports whether a verdict may still be used, and so may all that it rests on.
// Otherwise one on a Safe's message would go on passing its hash after the request inside it was revoked.
// A named agent can rely only on verdicts for its own wallets, as it could not have asked for the others.
func (j *judgement) canRelyOn(verdictID string) bool {
	for _, authorisation := range j.book.WithGrounds(verdictID) {
		if !authorisation.Usable(j.in.Now) || !j.allows(authorisation.Wallet) {
			return false
		}
	}
	return true
}

// isAboutThirdParty reports whether a verdict is there only because an agent has, or once had, its address watched.
func isAboutThirdParty(v *verdict.Verdict, current *policy.Policy) bool {
	if v.Source.CanAuthorise() || v.Wallet == nil {
		return false
	}
	wasSent := v.Source == verdict.FromMempool || v.Source == verdict.FromBlock
	return current.OnlyWatches(v.ChainID, *v.Wallet) || wasSent && !current.HasWallet(v.ChainID, *v.Wallet)
}

// recallReview reads the verdict that the operator settles.
func (j *judgement) recallReview() (err error) {
	settles := j.in.Settles
	if settles == nil {
		return nil
	}
	if err := j.requireWaiting(settles.VerdictID); err != nil {
		return err
	}
	j.in.Earlier, err = reconcile.Decoded(j.view.Verdict(settles.VerdictID))
	return err
}
