package store

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// A verdict's present state changes with commits, and also with the mere passing of time. So the index has each verdict under
// the state that it will be in once all of its time has run out, and only a commit can change that. A transaction notes
// each verdict that it touches, and files those anew before it commits.

// endOfTime is later than any expiry.
var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func stateTerm(state verdict.PresentState) string { return "state:" + string(state) }

// presentStates has the present state for each word that a status can have as its Authorisation.
var presentStates = map[string]verdict.PresentState{
	string(ledger.Sent):       verdict.IsPending,
	string(ledger.Mined):      verdict.IsMined,
	string(ledger.Reverted):   verdict.IsReverted,
	string(ledger.Replaced):   verdict.IsReplaced,
	string(ledger.Consumed):   verdict.IsConsumed,
	string(ledger.Lapsed):     verdict.IsLapsed,
	string(ledger.Superseded): verdict.IsSuperseded,
	string(ledger.Revoked):    verdict.IsRevoked,
	string(ledger.ReviewUsed): verdict.IsUsed,
}

// presentOf puts the rest of a status into one word. What the chain has shown comes first, and then what the ledger says.
func (v View) presentOf(seq uint64, status verdict.Status, review *ledger.Review) verdict.PresentState {
	switch {
	case status.State != verdict.Unseen:
		return status.Progress.Present()
	case status.Authorises || review != nil && review.State == ledger.ReviewApproved:
		return verdict.IsAuthorised
	case review != nil && review.State == ledger.ReviewLapsed:
		return verdict.IsExpired
	case status.Authorisation != "":
		if state, isKnown := presentStates[status.Authorisation]; isKnown {
			return state
		}
		return verdict.IsExpired
	case status.Queue != nil:
		return verdict.IsWaiting
	case status.Successor != nil && status.Successor.ByOperator:
		return verdict.IsDecided
	case status.Successor != nil:
		return verdict.IsSuperseded
	case v.hasTerm(seq, asksOperatorTerm):
		return verdict.IsLapsed
	default:
		return verdict.IsUnseen
	}
}

// successorOf returns nil if no verdict supersedes the given one.
func (v View) successorOf(id string) *verdict.Successor {
	seq := Verdicts.terms(v.bolt).newest(supersedesTerm(id))
	if seq == 0 {
		return nil
	}
	successor := &verdict.Successor{ID: Verdicts.idAt(v, seq), ByOperator: v.hasTerm(seq, sourceTerm(verdict.ByOperator))}
	for _, decision := range verdict.Decisions {
		if v.hasTerm(seq, decisionTerm(decision)) {
			successor.Decision = decision
		}
	}
	return successor
}

func (v View) hasTerm(seq uint64, term string) bool {
	return seq != 0 && Verdicts.terms(v.bolt).has(seq, term)
}

// touch notes that a verdict's state may have changed.
func (v View) touch(verdictID string) {
	if v.touched != nil && verdictID != "" {
		v.touched[verdictID] = true
	}
}

// touchSentAs touches every verdict that shares the fate of a transaction.
func (tx Tx) touchSentAs(hash common.Hash) {
	for seq := range Verdicts.search(tx.bolt, query{terms: filterTerms(verdict.Filter{TxHash: &hash})}) {
		tx.touch(Verdicts.idAt(tx.View, seq))
	}
}

// indexTouched files each verdict that was touched under its state, and under the hash of every transaction that was seen for it.
func (tx Tx) indexTouched() error {
	for _, id := range slices.Sorted(maps.Keys(tx.touched)) {
		seq := Verdicts.seqOf(tx.bolt, id)
		if !Verdicts.exists(tx.bolt, seq) {
			continue
		}
		status, sendings, err := tx.statusAndSendings(id, seq, endOfTime)
		if err != nil {
			return err
		}
		terms := sentTerms(status, sendings)
		if err := errors.Join(Verdicts.terms(tx.bolt).add(seq, terms...), tx.fileUnder(seq, status.Present)); err != nil {
			return err
		}
	}
	return nil
}

// sentTerms returns the terms of the transactions that were seen for a verdict.
func sentTerms(status verdict.Status, sendings []Sent) []string {
	terms := filterTerms(verdict.Filter{TxHash: status.TxHash})
	for _, sent := range sendings {
		terms = append(terms, filterTerms(verdict.Filter{TxHash: sent.TxHash})...)
	}
	return terms
}

func (tx Tx) fileUnder(seq uint64, state verdict.PresentState) error {
	isNew := seq > tx.headBefore
	if !isNew && !tx.hasTerm(seq, stateTerm(state)) {
		if err := tx.unfile(seq); err != nil {
			return err
		}
	}
	return Verdicts.terms(tx.bolt).add(seq, stateTerm(state))
}

// unfile takes a verdict out from under the state that it is filed under.
func (tx Tx) unfile(seq uint64) error {
	for _, state := range verdict.PresentStates {
		if tx.hasTerm(seq, stateTerm(state)) {
			return Verdicts.terms(tx.bolt).remove(seq, stateTerm(state))
		}
	}
	return nil
}
