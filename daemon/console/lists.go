package console

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// list is a page of verdicts or alerts, with the form that selects it.
type list[T any] struct {
	Filters       []field
	Filtered      bool
	Problem       string
	Items         []T
	Newest, Older string // the URLs of other pages
}

// records is a page of a log, as the store has it.
type records = verdict.Page[json.RawMessage]

// listKind is what sets the list of verdicts apart from the list of alerts.
type listKind struct {
	name    pageName
	title   string
	filters []field // those that the other list lacks
	find    func(query []byte) (records, error)
}

func (c *Console) showVerdicts(r pageRequest) error {
	return showList[verdict.Verdict](c, r, listKind{
		name:  verdictsPage,
		title: "Verdicts",
		filters: []field{
			{Name: "decision", Label: "Decision", Options: optionsOf(verdict.Decisions)},
			{Name: "source", Label: "Source", Options: sourceOptions()},
			{Name: "finding", Label: "Finding", Hint: "spend-limit"},
		},
		find: c.findVerdicts,
	})
}

func (c *Console) findVerdicts(query []byte) (records, error) {
	filter, err := request.ParseFilter(query, c.Service.Chains())
	if err != nil {
		return records{}, err
	}
	return c.Store.Verdicts(filter)
}

func (c *Console) showAlerts(r pageRequest) error {
	return showList[verdict.Alert](c, r, listKind{
		name:  alertsPage,
		title: "Alerts",
		filters: []field{
			{Name: "severity", Label: "Severity", Options: optionsOf(verdict.AlertSeverities)},
			{Name: "code", Label: "Code", Hint: "watcher-blind"},
		},
		find: c.findAlerts,
	})
}

func (c *Console) findAlerts(query []byte) (records, error) {
	filter, err := request.ParseAlertFilter(query, c.Service.Chains())
	if err != nil {
		return records{}, err
	}
	return c.Store.Alerts(filter)
}

// showList shows the records that a request's query selects, or what is wrong with the query.
func showList[T any](c *Console, r pageRequest, kind listKind) error {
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
		content.Problem = err.Error()
		view.status = http.StatusBadRequest
	} else if err != nil {
		return err
	}
	content.Items, err = decodeRecords[T](found)
	if err != nil {
		return err
	}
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
		{Name: "chainId", Label: "Chain", Options: c.chainOptions()},
		{Name: "since", Label: "Since", Hint: "24h, or a date"},
	}
}

// search hands a form's fields to the parser that the API's lists use.
func (k listKind) search(query url.Values) (records, error) {
	fields, err := request.FromQuery(query.Encode())
	if err != nil {
		return records{}, err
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

func decodeRecords[T any](found records) ([]T, error) {
	items := make([]T, len(found.Items))
	for i, record := range found.Items {
		if err := json.Unmarshal(record, &items[i]); err != nil {
			return nil, err
		}
	}
	return items, nil
}
