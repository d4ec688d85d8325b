package api

import (
	"net/http"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
)

func (s *Server) budgets(r *http.Request) (any, error) {
	wallet, err := s.walletIn(r)
	if err != nil {
		return nil, err
	}
	return s.Service.BudgetRows(r.Context(), wallet, guard.NodeWait)
}

func (s *Server) allowances(r *http.Request) (any, error) {
	wallet, err := s.walletIn(r)
	if err != nil {
		return nil, err
	}
	wallets, err := s.Service.Wallets(r.Context(), wallet)
	if err != nil {
		return nil, err
	}
	return s.Allowances.List(r.Context(), wallets)
}

// walletIn returns the wallet that a request's query names, or nil.
func (s *Server) walletIn(r *http.Request) (*common.Address, error) {
	query, err := request.FromQuery(r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	return request.ParseWalletQuery(query, s.Service.Context(r.Context()))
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
