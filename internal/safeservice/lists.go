package safeservice

import (
	"cmp"
	"math/big"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

const (
	defaultLimit = 100
	maxLimit     = 200
)

func (s *Service) listTransactions(r *http.Request, safe common.Address, version string) (int, object) {
	query := r.URL.Query()
	if !query.Has("trusted") {
		query.Set("trusted", "true")
	}
	found := slices.DeleteFunc(slices.Clone(s.transactions), func(tx *transaction) bool { return tx.Safe != safe })
	for name := range query {
		keep, valid := filter(name, query.Get(name))
		if !valid {
			return http.StatusBadRequest, object{name: []string{"Enter a valid value."}}
		}
		found = slices.DeleteFunc(found, func(tx *transaction) bool { return !keep(tx) })
	}
	order(found, cmp.Or(query.Get("ordering"), "-nonce,-created"), map[string]func(a, b *transaction) int{
		"nonce":    func(a, b *transaction) int { return a.Nonce.Cmp(b.Nonce) },
		"created":  func(a, b *transaction) int { return a.created.Compare(b.created) },
		"modified": func(a, b *transaction) int { return a.modified.Compare(b.modified) },
	})
	nonces := map[string]bool{}
	for _, tx := range found {
		nonces[tx.Nonce.String()] = true
	}
	status, body := page(r, each(found, func(tx *transaction) object { return s.show(tx, version) }))
	body["countUniqueNonce"] = len(nonces)
	return status, body
}

func (s *Service) listMessages(r *http.Request, safe common.Address) (int, object) {
	found := slices.DeleteFunc(slices.Clone(s.messages), func(m *message) bool { return m.safe != safe })
	order(found, cmp.Or(r.URL.Query().Get("ordering"), "-created"), map[string]func(a, b *message) int{
		"created":  func(a, b *message) int { return a.created.Compare(b.created) },
		"modified": func(a, b *message) int { return a.modified.Compare(b.modified) },
	})
	return page(r, each(found, (*message).json))
}

// relations holds, for each suffix of a filter, the results of a comparison that pass it.
var relations = map[string][]int{"": {0}, "lt": {-1}, "lte": {-1, 0}, "gt": {1}, "gte": {0, 1}}

// filter passes everything for a name that it does not know, as the service does.
func filter(name, value string) (keep func(*transaction) bool, valid bool) {
	field, relation, _ := strings.Cut(name, "__")
	holds := func(comparison int) bool { return slices.Contains(relations[relation], comparison) }
	flag, flagErr := strconv.ParseBool(value)
	number, isNumber := new(big.Int).SetString(value, 10)
	date, dateErr := time.Parse(time.RFC3339, value)
	switch field {
	case "executed":
		return func(tx *transaction) bool { return (tx.execution != nil) == flag }, flagErr == nil
	case "trusted":
		return func(tx *transaction) bool { return tx.trusted() || !flag }, flagErr == nil
	case "has_confirmations":
		return func(tx *transaction) bool { return (len(tx.confirmations) > 0) == flag }, flagErr == nil
	case "failed":
		return func(tx *transaction) bool { return tx.execution != nil && tx.execution.succeeded != flag }, flagErr == nil
	case "nonce":
		return func(tx *transaction) bool { return holds(tx.Nonce.Big().Cmp(number)) }, isNumber
	case "value":
		return func(tx *transaction) bool { return holds(tx.Value.Big().Cmp(number)) }, isNumber
	case "modified":
		return func(tx *transaction) bool { return holds(tx.modified.Compare(date)) }, dateErr == nil
	case "submission_date":
		return func(tx *transaction) bool { return holds(tx.created.Compare(date)) }, dateErr == nil
	case "execution_date":
		return func(tx *transaction) bool { return tx.execution != nil && holds(tx.execution.at.Compare(date)) }, dateErr == nil
	case "to":
		return func(tx *transaction) bool { return tx.To.Hex() == value }, common.IsHexAddress(value)
	case "safe_tx_hash":
		return func(tx *transaction) bool { return tx.hash == common.HexToHash(value) }, common.IsHexHash(value)
	case "transaction_hash":
		return func(tx *transaction) bool {
			return tx.execution != nil && tx.execution.txHash == common.HexToHash(value)
		}, common.IsHexHash(value)
	default:
		return func(*transaction) bool { return true }, true
	}
}

// order sorts by terms such as -nonce,created. It sorts stably by the last term first, so that the first term decides most.
func order[T any](items []T, ordering string, fields map[string]func(a, b T) int) {
	for _, term := range slices.Backward(strings.Split(ordering, ",")) {
		name, descending := strings.CutPrefix(term, "-")
		compare := fields[name]
		if compare == nil {
			continue
		}
		if descending {
			slices.SortStableFunc(items, func(a, b T) int { return compare(b, a) })
		} else {
			slices.SortStableFunc(items, compare)
		}
	}
}

func page(r *http.Request, items []object) (int, object) {
	query := r.URL.Query()
	limit, _ := strconv.Atoi(query.Get("limit"))
	offset, _ := strconv.Atoi(query.Get("offset"))
	if limit <= 0 {
		limit = defaultLimit
	}
	limit = min(limit, maxLimit)
	offset = min(max(offset, 0), len(items))
	link := func(offset int) string {
		query.Set("limit", strconv.Itoa(limit))
		query.Set("offset", strconv.Itoa(offset))
		return (&url.URL{Scheme: "http", Host: r.Host, Path: r.URL.Path, RawQuery: query.Encode()}).String()
	}
	end := min(offset+limit, len(items))
	body := object{"count": len(items), "next": nil, "previous": nil, "results": append([]object{}, items[offset:end]...)}
	if end < len(items) {
		body["next"] = link(end)
	}
	if offset > 0 {
		body["previous"] = link(max(offset-limit, 0))
	}
	return http.StatusOK, body
}
