package api

import (
	"net/http"

	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
)

func (s *Server) budgets(r *http.Request) (any, error) {
	query, err := request.FromQuery(r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	wallet, err := request.ParseWalletQuery(query, s.Service.Context(r.Context()))
	if err != nil {
		return nil, err
	}
	return s.Service.BudgetRows(r.Context(), wallet, guard.NodeWait)
}

func (s *Server) spending(r *http.Request) (any, error) {
	query, err := request.FromQuery(r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	filter, err := request.ParseSpendingFilter(query, s.Service.Context(r.Context()))
	if err != nil {
		return nil, err
	}
	return s.Service.Spending(r.Context(), filter)
}
