package api

import (
	"net/http"

	"github.com/clearwatch/clearwatch/internal/request"
)

func (s *Server) reverifyMetadata(r *http.Request) (any, error) {
	return s.Verifier.Once(r.Context())
}

func (s *Server) acceptChange(r *http.Request) (any, error) {
	body, err := bodyOf(r)
	if err != nil {
		return nil, err
	}
	contract, err := request.ParseContract(body, s.Service.Context(r.Context()))
	if err != nil {
		return nil, err
	}
	return s.Verifier.Accept(contract)
}
