package console

import (
	"slices"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
)

const delegationsPath = "/delegations"

type delegationsView struct {
	Waiting, Denied []consentRow
	Grants          []authority.Grant
	// Added are the addresses that agents have had watched. They outlast the grants.
	Added policy.Parties
}

func (c *Console) showDelegations(r pageRequest) error {
	book, err := c.Authority.List()
	if err != nil {
		return err
	}
	slices.Reverse(book.Grants)
	content := delegationsView{
		Waiting: c.consentRows(requestsThat(book, isUndecided)),
		Denied:  c.consentRows(requestsThat(book, isDenied)),
		Grants:  book.Grants,
		Added:   c.Service.Policy().Watched,
	}
	return c.show(r, page{name: delegationsPage, Title: "Delegations", Section: delegationsPage, Content: content})
}

func isDenied(asked authority.Request) bool    { return asked.Denied }
func isUndecided(asked authority.Request) bool { return !asked.Denied }

func requestsThat(book authority.Book, fits func(authority.Request) bool) []authority.Request {
	return slices.DeleteFunc(slices.Clone(book.Requests), func(asked authority.Request) bool { return !fits(asked) })
}

func (c *Console) revokeDelegation(r pageRequest) error {
	if _, err := c.Authority.Revoke(r.PathValue("id")); err != nil {
		return err
	}
	r.redirect(delegationsPath)
	return nil
}

func (c *Console) unwatch(r pageRequest) error {
	// The error is ignored, since strings always encode.
	input, _ := json.Marshal(map[string]string{"address": r.PostFormValue("address"), "chainId": r.PostFormValue("chainId")})
	party, err := request.ParseWatch(input, c.Service.Context(r.Context()))
	if err != nil {
		return err
	}
	if err := c.Watchlist.Remove(party); err != nil {
		return err
	}
	r.redirect(delegationsPath)
	return nil
}
