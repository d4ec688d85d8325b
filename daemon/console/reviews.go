package console

import (
	"context"
	"net/url"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// verdictRow is a verdict in a list.
type verdictRow struct {
	verdict.Verdict
	Status verdict.Status
}

// rowsOf takes the result of a read, so that it can wrap the call.
func rowsOf(found store.List, err error) (verdict.Page[verdictRow], error) {
	rows := verdict.Page[verdictRow]{Items: make([]verdictRow, len(found.Items)), Next: found.Next}
	for i, sealed := range found.Items {
		rows.Items[i].Status = found.States[i]
		if err := json.Unmarshal(sealed, &rows.Items[i].Verdict); err != nil {
			return rows, err
		}
	}
	return rows, err
}

// verdictLister is one of the service's lists of verdicts.
type verdictLister func(context.Context, verdict.Filter) (store.List, error)

// findRows makes the search of a page that shows such a list.
func (c *Console) findRows(ctx context.Context, list verdictLister) func(query []byte) (verdict.Page[verdictRow], error) {
	return func(query []byte) (verdict.Page[verdictRow], error) {
		filter, err := request.ParseFilter(query, c.Service.Context(ctx))
		if err != nil {
			return verdict.Page[verdictRow]{}, err
		}
		return rowsOf(list(ctx, filter))
	}
}

func (c *Console) showReviews(r pageRequest) error {
	find := c.findRows(r.Context(), c.Service.Reviews)
	return showList(c, r, listKind[verdictRow]{name: reviewsPage, title: "Waiting for you", filters: []field{findingField}, find: find})
}

func (c *Console) revoke(r pageRequest) error {
	status, err := c.Service.Revoke(r.PathValue("id"), r.URL.Query().Has("unsigned"))
	if err != nil {
		return err
	}
	r.redirect("/verdicts/" + url.PathEscape(status.VerdictID))
	return nil
}
