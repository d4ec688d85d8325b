package console

import (
	"context"
	"slices"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// verdictRow is a verdict in a list.
type verdictRow struct {
	*verdict.Verdict
	Status   verdict.Status
	Standing standing
	// Worth is empty if the summary has the dollars, or there is no price.
	Worth string
}

// Codes names a few of its objections, each once.
func (r verdictRow) Codes() []string {
	const most = 3
	var codes []string
	for _, finding := range r.Objections() {
		if len(codes) < most && !slices.Contains(codes, finding.Code) {
			codes = append(codes, finding.Code)
		}
	}
	return codes
}

// rowsOf takes the result of a read, so that it can wrap the call.
func (c *Console) rowsOf(found store.List, err error) (verdict.Page[verdictRow], error) {
	rows := verdict.Page[verdictRow]{Items: make([]verdictRow, len(found.Items)), Next: found.Next}
	for i, sealed := range found.Items {
		row := &rows.Items[i]
		if err := json.Unmarshal(sealed, &row.Verdict); err != nil {
			return rows, err
		}
		row.Status = found.States[i]
		row.Standing = standingOf(row.Verdict, row.Status, c.Service.Now())
		row.Worth = worthBeyondSummary(c.Service.Chains().ByID(row.ChainID), row.Verdict)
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
		return c.rowsOf(list(ctx, filter))
	}
}

func (c *Console) showReviews(r pageRequest) error {
	find := c.findRows(r.Context(), c.Service.Reviews)
	return showList(c, r, listKind[verdictRow]{name: reviewsPage, title: "Waiting for you", filters: []field{findingField}, find: find})
}
