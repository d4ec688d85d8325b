package console

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"strings"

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

// field is one field of a form. With no options it takes any text.
type field struct {
	Required                 bool
	Name, Label, Hint, Value string
	Options                  []option
}

type option struct{ Value, Label string }

func optionsOf[T ~string](values []T) (options []option) {
	for _, value := range values {
		options = append(options, option{string(value), string(value)})
	}
	return options
}

func (c *Console) walletOptions(withSafes bool) (options []option) {
	for _, party := range c.Service.Policy().Wallets {
		if withSafes || !party.Safe {
			options = append(options, option{party.Address.Hex(), cmp.Or(party.Name, party.Address.Hex())})
		}
	}
	return options
}

func (c *Console) chainOptions() (options []option) {
	for _, network := range c.Service.Chains() {
		options = append(options, option{network.Name, network.Name})
	}
	return options
}

func (c *Console) verdicts(v visit) error {
	bySource := optionsOf(verdict.Sources)
	for i, source := range verdict.Sources {
		bySource[i].Label = sources[source]
	}
	return showList[verdict.Verdict](c, v, "Verdicts", func(query []byte) (verdict.Page[json.RawMessage], error) {
		selection, err := request.ParseFilter(query, c.Service.Chains())
		if err != nil {
			return verdict.Page[json.RawMessage]{}, err
		}
		return c.Store.Verdicts(selection)
	},
		field{Name: "decision", Label: "Decision", Options: optionsOf(verdict.Decisions)},
		field{Name: "source", Label: "Source", Options: bySource},
		field{Name: "finding", Label: "Finding", Hint: "spend-limit"})
}

func (c *Console) alerts(v visit) error {
	return showList[verdict.Alert](c, v, "Alerts", func(query []byte) (verdict.Page[json.RawMessage], error) {
		selection, err := request.ParseAlertFilter(query, c.Service.Chains())
		if err != nil {
			return verdict.Page[json.RawMessage]{}, err
		}
		return c.Store.Alerts(selection)
	},
		field{Name: "severity", Label: "Severity", Options: optionsOf(verdict.AlertSeverities)},
		field{Name: "code", Label: "Code", Hint: "watcher-blind"})
}

// showList hands a form's fields to the parser that the API's lists use.
func showList[T any](c *Console, v visit, title string, find func(query []byte) (verdict.Page[json.RawMessage], error), filters ...field) error {
	query := v.URL.Query()
	maps.DeleteFunc(query, func(_ string, values []string) bool { return strings.TrimSpace(values[0]) == "" })
	l := list[T]{Filters: append(filters,
		field{Name: "wallet", Label: "Wallet", Options: c.walletOptions(true)},
		field{Name: "chainId", Label: "Chain", Options: c.chainOptions()},
		field{Name: "since", Label: "Since", Hint: "24h, or a date"})}
	for i, f := range l.Filters {
		l.Filters[i].Value, l.Filtered = query.Get(f.Name), l.Filtered || query.Has(f.Name)
	}
	var found verdict.Page[json.RawMessage]
	given, err := request.FromQuery(query.Encode())
	if err == nil {
		found, err = find(given)
	}
	p := page{template: strings.ToLower(title), Title: title, Section: strings.ToLower(title)}
	if l.Items, err = itemsOf[T](found, err); isInput(err) {
		l.Problem, p.status = err.Error(), http.StatusBadRequest
	} else if err != nil {
		return err
	}
	from := func(cursor ...string) string {
		other := maps.Clone(query)
		other["cursor"] = cursor
		return (&url.URL{Path: v.URL.Path, RawQuery: other.Encode()}).String()
	}
	if query.Has("cursor") {
		l.Newest = from()
	}
	if found.Next != "" {
		l.Older = from(found.Next)
	}
	p.Content = l
	return c.show(v, p)
}
