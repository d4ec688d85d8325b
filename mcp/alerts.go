package mcp

import (
	"context"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

func (g Guard) listAlerts(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	filter, err := request.ParseAlertFilter(input, g.Service.Context(ctx))
	if err != nil {
		return nil, err
	}
	page, err := g.Service.Alerts(ctx, filter)
	if err != nil {
		return nil, err
	}
	listed := verdict.Page[verdict.Alert]{Items: make([]verdict.Alert, len(page.Items)), Next: page.Next}
	for i, sealed := range page.Items {
		alert := &listed.Items[i]
		if err := json.Unmarshal(sealed, alert); err != nil {
			return nil, err
		}
		// The remedy is for the operator, and the alert's own proof covers it. The tool's proof covers what is left.
		alert.Remedy = ""
		alert.Proof = nil
	}
	return json.Marshal(listed)
}
