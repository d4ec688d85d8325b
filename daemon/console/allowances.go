package console

import (
	"slices"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

const allowancesPage pageName = "allowances"

type allowancesView struct {
	Rows     []allowanceRow
	Searches []verdict.AllowanceSearch
	// CanGoOn is set if loading the page again would search more blocks.
	CanGoOn bool
}

type allowanceRow struct {
	verdict.LiveAllowance
	// Request is the revocation, as the preflight page takes it.
	Request string
}

func (c *Console) showAllowances(r pageRequest) error {
	current := c.Service.Policy()
	list, err := c.Allowances.List(r.Context(), current.Wallets)
	if err != nil {
		return err
	}
	content := allowancesView{Searches: list.Searches, CanGoOn: slices.ContainsFunc(list.Searches, verdict.AllowanceSearch.CanGoOn)}
	addresses := c.newAddressBook(current)
	for _, item := range list.Items {
		revocation, err := json.Marshal(item.Revoke)
		if err != nil {
			return err
		}
		content.Rows = append(content.Rows, allowanceRow{LiveAllowance: item, Request: string(revocation)})
		addresses.addAddressesIn(item.Spender.Hex())
	}
	return c.show(r, page{name: allowancesPage, Title: "Allowances", Section: allowancesPage, Content: content, addresses: addresses})
}
