package mcp

import (
	"context"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
)

func (g Guard) listAlerts(_ context.Context, input json.RawMessage) (json.RawMessage, error) {
	filter, err := request.ParseAlertFilter(input, g.Service.Chains())
	if err != nil {
		return nil, err
	}
	page, err := g.Store.Alerts(filter)
	if err != nil {
		return nil, err
	}
	return json.Marshal(page)
}
