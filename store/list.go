package store

import (
	"slices"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// List is a page of verdicts as they were signed, with their states.
type List = verdict.List[json.RawMessage]

// List returns a page of verdicts, newest first. If wallets are given, it has only those about one of them.
func (s *Store) List(filter verdict.Filter, now time.Time, among ...common.Address) (list List, err error) {
	err = s.View(func(view View) error {
		q, err := view.queryOf(filter, now, among)
		if err != nil {
			return err
		}
		list, err = view.list(q, filter.State, now)
		return err
	})
	return list, err
}

// Reviews is List for the queue of reviews. It has one verdict for each entry: the one that was last asked about or waited for.
func (s *Store) Reviews(filter verdict.Filter, now time.Time, among ...common.Address) (list List, err error) {
	err = s.View(func(view View) error {
		q := verdictQuery(filter, among)
		q.within, err = view.waitingReviews(now, 1)
		if err != nil {
			return err
		}
		list, err = view.list(q, filter.State, now)
		list.Total = new(0)
		for range Verdicts.search(view.bolt, q) {
			*list.Total++
		}
		return err
	})
	return list, err
}

func verdictQuery(filter verdict.Filter, among []common.Address) query {
	return query{terms: filterTerms(filter), among: among, since: filter.Since, until: filter.Until, Paging: filter.Paging}
}

// queryOf selects all the verdicts that a filter does, and few others: those whose state will be the filter's once their time runs out.
func (v View) queryOf(filter verdict.Filter, now time.Time, among []common.Address) (q query, err error) {
	q = verdictQuery(filter, among)
	switch filter.State {
	case "":
	case verdict.IsWaiting:
		q.within, err = v.waitingReviews(now, maxRepeats)
	case verdict.IsAuthorised:
		q.terms = append(q.terms, stateTerm(verdict.IsExpired))
		q.since = slices.MaxFunc([]time.Time{q.since, now.Add(-max(verdict.Lifetime, ledger.ApprovalLifetime))}, time.Time.Compare)
	default:
		q.terms = append(q.terms, stateTerm(filter.State))
	}
	return q, err
}

// list returns a page of what a query selects. If a state is given, it leaves out the verdicts that are in another.
func (v View) list(q query, state verdict.PresentState, now time.Time) (List, error) {
	list := List{Items: []json.RawMessage{}, States: []verdict.Status{}}
	size := 0
	for seq := range Verdicts.search(v.bolt, q) {
		status, err := v.Status(Verdicts.idAt(v, seq), now)
		if err != nil {
			return List{}, err
		}
		if state != "" && status.Present != state {
			continue
		}
		if len(list.Items) >= q.Limit || size >= maxPageBytes {
			list.Next = strconv.FormatUint(seq+1, 10)
			break
		}
		record, err := Verdicts.at(v, seq)
		if err != nil {
			return List{}, err
		}
		list.Items = append(list.Items, record)
		list.States = append(list.States, status)
		size += len(record)
	}
	return list, nil
}
