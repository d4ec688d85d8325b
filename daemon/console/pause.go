package console

import (
	"context"
	"net/url"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// changePause makes the handler of the service's Pause or Resume. A form with no wallet is about all.
func changePause(change func(context.Context, *common.Address, string) (verdict.Pauses, error)) func(pageRequest) error {
	return func(r pageRequest) error {
		var wallet *common.Address
		if r.PostForm.Has("wallet") {
			address, err := request.Address(r.PostForm.Get("wallet"))
			if err != nil {
				return &request.Error{Field: "wallet", Cause: err}
			}
			wallet = &address
		}
		if _, err := change(r.Context(), wallet, "the operator in the console"); err != nil {
			return err
		}
		r.redirectBack()
		return nil
	}
}

// redirectBack returns to the page that had the form. It keeps only the path and the query, so it never leads to another site.
func (r pageRequest) redirectBack() {
	from, err := url.Parse(r.Referer())
	if err != nil {
		from = new(url.URL)
	}
	back := url.URL{Path: "/" + strings.TrimLeft(from.Path, "/"), RawQuery: from.RawQuery}
	r.redirect(back.String())
}
