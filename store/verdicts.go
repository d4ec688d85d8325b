package store

import (
	"encoding/hex"
	"fmt"
	"iter"
	"strconv"

	json "github.com/go-json-experiment/json/v1"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Head returns the seq and responseHash of the newest verdict, to which the next one links.
func (v View) Head() (seq uint64, hash string) {
	return Verdicts.records(v.bolt).Sequence(), string(v.bolt.Bucket(metaBucket).Get(headKey))
}

// Verdict returns the verdict with the given id, or nil.
func (v View) Verdict(id string) json.RawMessage { return Verdicts.find(v, id) }

// Newest returns the last verdict on a digest that was no dry run, or nil.
func (v View) Newest(digest common.Hash) json.RawMessage {
	return Verdicts.newest(v, digestTerm(digest))
}

// Successor returns the verdict that supersedes another, or nil.
func (v View) Successor(id string) json.RawMessage {
	return Verdicts.newest(v, supersedesTerm(id))
}

// Successor returns the verdict that supersedes another, or nil.
func (s *Store) Successor(id string) (sealed json.RawMessage, err error) {
	err = s.View(func(view View) error {
		if seq := Verdicts.terms(view.bolt).newest(supersedesTerm(id)); seq != 0 {
			sealed, err = Verdicts.at(view, seq)
		}
		return err
	})
	return sealed, err
}

func hexTerm(kind string, value []byte) string { return kind + ":" + hex.EncodeToString(value) }

func digestTerm(digest common.Hash) string    { return hexTerm("digest", digest[:]) }
func sourceTerm(source verdict.Source) string { return "source:" + string(source) }
func decisionTerm(d verdict.Decision) string  { return "decision:" + string(d) }
func supersedesTerm(id string) string         { return "supersedes:" + id }

// AddVerdict appends v, whose signed form is sealed. It must link to Head.
func (tx Tx) AddVerdict(v *verdict.Verdict, sealed json.RawMessage) error {
	seq, hash := tx.Head()
	if v.Seq != seq+1 || v.Prev != hash {
		return fmt.Errorf("verdict %d does not follow verdict %d", v.Seq, seq)
	}
	entry := indexEntry{terms: verdictTerms(v), at: v.CreatedAt}
	if err := Verdicts.append(tx, v.ID, sealed, entry); err != nil {
		return err
	}
	tx.touch(v.ID)
	tx.touch(v.Supersedes)
	return tx.bolt.Bucket(metaBucket).Put(headKey, []byte(v.Proof.Meta.ResponseHash))
}

// Verdict returns the verdict with the given id, as it was signed.
func (s *Store) Verdict(id string) (sealed json.RawMessage, err error) {
	err = s.View(func(view View) error {
		seq := Verdicts.seqOf(view.bolt, id)
		if !Verdicts.exists(view.bolt, seq) {
			return fmt.Errorf("verdict %s: %w", verdict.Quote(id), view.whyMissing(id))
		}
		sealed, err = Verdicts.at(view, seq)
		return err
	})
	return sealed, err
}

// Verdicts is List without the states, and so takes no notice of the filter's State.
func (s *Store) Verdicts(filter verdict.Filter) (verdict.Page[json.RawMessage], error) {
	return s.page(Verdicts, verdictQuery(filter, nil))
}

// AllVerdicts yields every verdict that a filter selects, newest first. It holds no transaction open meanwhile.
func (s *Store) AllVerdicts(filter verdict.Filter) iter.Seq2[*verdict.Verdict, error] {
	return func(yield func(*verdict.Verdict, error) bool) {
		filter.Limit = 100
		for {
			page, err := s.Verdicts(filter)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, sealed := range page.Items {
				v := new(verdict.Verdict)
				err := json.Unmarshal(sealed, v)
				if !yield(v, err) || err != nil {
					return
				}
				filter.Before = v.Seq
			}
			if page.Next == "" {
				return
			}
		}
	}
}

// verdictTerms returns the terms of every filter that matches v.
func verdictTerms(v *verdict.Verdict) []string {
	terms := filterTerms(verdict.Filter{Wallet: v.Wallet, ChainID: v.ChainID, Decision: v.Decision, Source: v.Source, TxHash: v.TxHash})
	for _, finding := range v.Findings {
		terms = append(terms, filterTerms(verdict.Filter{Finding: finding.Code})...)
	}
	if v.DryRun {
		terms = append(terms, dryRunTerm)
	} else {
		terms = append(terms, digestTerm(v.Digest))
	}
	// A verdict on a SafeOp must also be found when its operation is sent.
	if !v.DryRun && v.UserOpHash != nil && *v.UserOpHash != v.Digest {
		terms = append(terms, digestTerm(*v.UserOpHash))
	}
	if v.Supersedes != "" {
		terms = append(terms, supersedesTerm(v.Supersedes))
	}
	return append(terms, format3Terms(v)...)
}

// dryRunTerm marks a dry run, so that retention finds the old ones without reading any other verdict.
const dryRunTerm = "dry-run"

// asksOperatorTerm marks a review of a kind that the operator can decide.
const asksOperatorTerm = "asks-operator"

// format3Terms returns those of a verdict's terms that format 2 did not have.
func format3Terms(v *verdict.Verdict) []string {
	terms := append(filterTerms(verdict.Filter{Agent: v.Agent}), shortIDTerm(v.ID))
	for party := range counterparties(v) {
		terms = append(terms, filterTerms(verdict.Filter{Counterparty: &party})...)
	}
	if v.AsksOperator() {
		terms = append(terms, asksOperatorTerm)
	}
	return terms
}

// filterTerms returns the search terms of a filter. Their spelling is part of the file format.
func filterTerms(filter verdict.Filter) []string {
	var terms []string
	if filter.TxHash != nil {
		terms = append(terms, hexTerm("tx", filter.TxHash[:]))
	}
	if filter.Counterparty != nil {
		terms = append(terms, hexTerm("party", filter.Counterparty[:]))
	}
	if filter.Agent != "" {
		terms = append(terms, "agent:"+filter.Agent)
	}
	if filter.Finding != "" {
		terms = append(terms, "finding:"+filter.Finding)
	}
	if filter.Wallet != nil {
		terms = append(terms, hexTerm("wallet", filter.Wallet[:]))
	}
	if filter.Decision != "" {
		terms = append(terms, decisionTerm(filter.Decision))
	}
	if filter.Source != "" {
		terms = append(terms, sourceTerm(filter.Source))
	}
	if filter.ChainID != 0 {
		terms = append(terms, "chain:"+strconv.FormatUint(filter.ChainID, 10))
	}
	return terms
}
