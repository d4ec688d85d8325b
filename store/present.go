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
	seq := atOrBelow(Verdicts.terms(v.bolt).Cursor(), supersedesTerm(id), Verdicts.records(v.bolt).Sequence())
	if seq == 0 {
		return nil
	}
	successor := &verdict.Successor{ID: Verdicts.idAt(v.bolt, seq), ByOperator: v.hasTerm(seq, sourceTerm(verdict.ByOperator))}
	for _, decision := range verdict.Decisions {
		if v.hasTerm(seq, decisionTerm(decision)) {
			successor.Decision = decision
		}
	}
	return successor
}

func (v View) hasTerm(seq uint64, term string) bool {
	return seq != 0 && atOrBelow(Verdicts.terms(v.bolt).Cursor(), term, seq) == seq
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
		tx.touch(Verdicts.idAt(tx.bolt, seq))
	}
}

// indexTouched files each verdict that was touched under its state, and under the hash of every transaction that was seen for it.
func (tx Tx) indexTouched() error {
	for _, id := range slices.Sorted(maps.Keys(tx.touched)) {
		seq := Verdicts.seqOf(tx.bolt, id)
		if seq == 0 {
			continue
		}
		status, statusErr := tx.Status(id, endOfTime)
		sendings, sendingsErr := linkedSendings(tx.bolt, id)
		if err := errors.Join(statusErr, sendingsErr); err != nil {
			return err
		}
		terms := filterTerms(verdict.Filter{TxHash: status.TxHash})
		for _, sent := range sendings {
			terms = append(terms, filterTerms(verdict.Filter{TxHash: sent.TxHash})...)
		}
		if err := errors.Join(Verdicts.addTerms(tx.bolt, seq, terms), tx.fileUnder(seq, status.Present)); err != nil {
			return err
		}
	}
	return nil
}

func (tx Tx) fileUnder(seq uint64, state verdict.PresentState) error {
	if tx.hasTerm(seq, stateTerm(state)) {
		return nil
	}
	terms := Verdicts.terms(tx.bolt)
	for _, other := range verdict.PresentStates {
		if err := terms.Delete(termKey(stateTerm(other), seq)); err != nil {
			return err
		}
	}
	return terms.Put(termKey(stateTerm(state), seq), nil)
}
