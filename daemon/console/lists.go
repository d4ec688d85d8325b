package console

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// list is a page of verdicts or alerts, with the form that selects it.
type list[T any] struct {
	Filters  []field
	Filtered bool
	// Problem is what is wrong with the query, unless that stands beside one of the Filters.
	Problem       string
	IsRefused     bool
	Items         []T
	Newest, Older string // the URLs of other pages
}

// listKind is what sets one list apart from the others.
type listKind[T any] struct {
	name    pageName
	title   string
	filters []field // those that not all lists have
	find    func(query []byte) (verdict.Page[T], error)
}

var findingField = field{Name: "finding", Label: "Finding", Hint: "spend-limit"}

func (c *Console) showVerdicts(r pageRequest) error {
	return showList(c, r, listKind[verdictRow]{
		name:  verdictsPage,
		title: "Verdicts",
		filters: []field{
			{Name: "decision", Label: "Decision", Options: optionsOf(verdict.Decisions)},
			{Name: "state", Label: "State", Options: optionsOf(verdict.PresentStates)},
			{Name: "source", Label: "Source", Options: sourceOptions()},
			findingField,
			{Name: "counterparty", Label: "Counterparty", Hint: "0x…, or a name"},
			{Name: "txHash", Label: "Transaction", Hint: "0x…"},
		},
		find: c.findRows(r.Context(), c.Service.Verdicts),
	})
}

// showList shows the records that a request's query selects, or what is wrong with the query.
func showList[T any](c *Console, r pageRequest, kind listKind[T]) error {
	query := r.URL.Query()
	// A form sends its empty fields too, and they select nothing.
	maps.DeleteFunc(query, func(_ string, values []string) bool { return strings.TrimSpace(values[0]) == "" })
	var content list[T]
	for _, filter := range slices.Concat(kind.filters, c.commonFilters()) {
		filter.Value = query.Get(filter.Name)
		content.Filters = append(content.Filters, filter)
		if query.Has(filter.Name) {
			content.Filtered = true
		}
	}

	view := page{name: kind.name, Title: kind.title, Section: kind.name}
	found, err := kind.search(query)
	if isBadInput(err) {
		content.Problem = placeProblem(content.Filters, err)
		content.IsRefused = true
		view.status = http.StatusBadRequest
	} else if err != nil {
		return err
	}
	content.Items = found.Items
	if query.Has("cursor") {
		content.Newest = listURL(r.URL.Path, query, "")
	}
	if found.Next != "" {
		content.Older = listURL(r.URL.Path, query, found.Next)
	}
	view.Content = content
	return c.show(r, view)
}

func (c *Console) commonFilters() []field {
	return []field{
		{Name: "wallet", Label: "Wallet", Options: c.walletOptions(true)},
		{Name: "agent", Label: "Agent", Hint: "its name"},
		{Name: "chainId", Label: "Chain", Options: c.chainOptions()},
		{Name: "since", Label: "Since", Hint: "24h, 7d, or a date"},
	}
}

// search hands a form's fields to the parser that the API's lists use.
func (k listKind[T]) search(query url.Values) (verdict.Page[T], error) {
	fields, err := request.FromQuery(query.Encode())
	if err != nil {
		return verdict.Page[T]{}, err
	}
	return k.find(fields)
}

// listURL returns the URL of another page under the same filters. An empty cursor gives the first page.
func listURL(path string, query url.Values, cursor string) string {
	query = maps.Clone(query)
	query.Del("cursor")
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	address := url.URL{Path: path, RawQuery: query.Encode()}
	return address.String()
}
