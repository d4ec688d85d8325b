package store

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json/jsontext"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/verdict"
)

// ErrAmbiguous reports a shortened id that fits several records.
var ErrAmbiguous = errors.New("give more of it")

// shortIDTerm finds a record by the end of its id. Its spelling is part of the file format.
func shortIDTerm(id string) string { return "id:" + verdict.ShortID(id) }

// FullID returns the id of the one record whose id is the given text, or starts or ends with it.
// If wallets are given, it looks only among the records that are about one of them.
func (s *Store) FullID(l Log, text string, among ...common.Address) (id string, err error) {
	err = s.View(func(view View) error {
		id, err = l.fullID(view, text, among)
		return err
	})
	return id, err
}

func (l Log) fullID(v View, text string, among []common.Address) (string, error) {
	const maxNamed = 3
	part := strings.ToLower(strings.Trim(text, " \t\r\n….`\"'"))
	wallets := walletTerms(among)
	var found []string
	for id, seq := range l.idsLike(v, part) {
		isVisible := len(wallets) == 0 || l.terms(v.bolt).anyAtOrBelow(wallets, seq) == seq
		if isVisible && l.exists(v.bolt, seq) && !slices.Contains(found, id) {
			found = append(found, id)
		}
		if len(found) > maxNamed {
			found[maxNamed] = "and more"
			break
		}
	}
	what := strings.TrimSuffix(string(l), "s") + " " + verdict.Quote(text)
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return "", fmt.Errorf("%s could be any of %s: %w", what, strings.Join(found, ", "), ErrAmbiguous)
	case len(part) < verdict.ShortIDLength:
		return "", fmt.Errorf("%s: %w; a shortened id has at least %d characters", what, ErrNotFound, verdict.ShortIDLength)
	case l != Verdicts:
		return "", fmt.Errorf("%s: %w", what, ErrNotFound)
	case len(wallets) > 0:
		return "", fmt.Errorf("%s: %w", what, v.hintAtRetention(part))
	default:
		return "", fmt.Errorf("%s: %w", what, v.whyMissing(part))
	}
}

// idsLike yields the id and the seq of the record that has this very id, or else of each whose id starts or ends with it.
func (l Log) idsLike(v View, part string) iter.Seq2[string, uint64] {
	tx := v.bolt
	return func(yield func(string, uint64) bool) {
		if seq := l.ids(tx).Get([]byte(part)); seq != nil {
			yield(part, numberOf(seq))
			return
		}
		if len(part) < verdict.ShortIDLength {
			return
		}
		for seq := range l.search(tx, query{terms: []string{shortIDTerm(part)}}) {
			id := l.idAt(v, seq)
			if strings.HasSuffix(id, part) && !yield(id, seq) {
				return
			}
		}
		cursor := l.ids(tx).Cursor()
		for id, seq := cursor.Seek([]byte(part)); bytes.HasPrefix(id, []byte(part)); id, seq = cursor.Next() {
			if !yield(string(id), numberOf(seq)) {
				return
			}
		}
	}
}

// idAt returns the id of a record, or "" if it cannot be read.
func (l Log) idAt(v View, seq uint64) string {
	// The id is the first member of every record, so the rest is not parsed.
	members := jsontext.NewDecoder(bytes.NewBuffer(l.lookUp(v, seq)))
	if _, err := members.ReadToken(); err != nil {
		return ""
	}
	if name, err := members.ReadToken(); err != nil || name.String() != "id" {
		return ""
	}
	id, err := members.ReadToken()
	if err != nil {
		return ""
	}
	return id.String()
}

// seqOf returns the seq of the record with an id, or zero.
func (l Log) seqOf(tx *bolt.Tx, id string) uint64 {
	seq := l.ids(tx).Get([]byte(id))
	if seq == nil {
		return 0
	}
	return numberOf(seq)
}
