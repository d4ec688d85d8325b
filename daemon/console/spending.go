package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// spendingRowsShown bounds each table. The command line has them all.
const spendingRowsShown = 20

type spendingContent struct {
	Filters  []field
	Filtered bool
	// Problem is what is wrong with the query, unless that stands beside one of the Filters.
	Problem   string
	IsRefused bool

	verdict.Spending
	Chart  *chart // nil if nothing moved
	Tables []spendingTable
}

type spendingTable struct {
	By   verdict.Grouping
	Rows []verdict.SpendingRow
	More int
	// Problem says why there are no rows.
	Problem string
}

func (c *Console) showSpending(r pageRequest) error {
	content := spendingContent{Filters: c.commonFilters()}
	query := url.Values{}
	for i, filter := range content.Filters {
		value := r.URL.Query().Get(filter.Name)
		content.Filters[i].Value = value
		content.Filtered = content.Filtered || value != ""
		query.Set(filter.Name, value)
	}
	view := page{name: spendingPage, Title: "Spending", Section: spendingPage, Content: &content}
	err := c.readSpending(r.Context(), query, &content)
	if isBadInput(err) {
		content.Problem = placeProblem(content.Filters, err)
		content.IsRefused = true
		view.status = http.StatusBadRequest
	} else if err != nil {
		return err
	}
	view.addresses = c.newAddressBook(c.Service.Policy())
	for _, table := range content.Tables {
		for _, row := range table.Rows {
			view.addresses.addAddressesIn(row.Label(table.By))
		}
	}
	return c.show(r, view)
}

func (c *Console) readSpending(ctx context.Context, query url.Values, content *spendingContent) error {
	fields, err := request.FromQuery(query.Encode())
	if err != nil {
		return err
	}
	filter, err := request.ParseSpendingFilter(fields, c.Service.Context(ctx))
	if err != nil {
		return err
	}
	filter.By = []verdict.Grouping{verdict.ByDay}
	content.Spending, err = c.Service.Spending(ctx, filter)
	if err != nil || len(content.Items) == 0 {
		return err
	}
	content.Chart = chartOf(content.Spending)
	for _, by := range []verdict.Grouping{verdict.ByWallet, verdict.ByAgent, verdict.ByCounterparty} {
		filter.By = []verdict.Grouping{by}
		spending, err := c.Service.Spending(ctx, filter)
		shown := min(len(spending.Items), spendingRowsShown)
		slices.SortStableFunc(spending.Items, func(a, b verdict.SpendingRow) int { return cmp.Compare(b.OutUSD.Float(), a.OutUSD.Float()) })
		table := spendingTable{By: by, Rows: spending.Items[:shown], More: len(spending.Items) - shown}
		if isBadInput(err) {
			table.Problem = err.Error()
		} else if err != nil {
			return err
		}
		content.Tables = append(content.Tables, table)
	}
	return nil
}
