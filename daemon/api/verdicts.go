package api

import (
	"net/http"
	"net/url"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

// ReviewsPath serves the queue of reviews.
const ReviewsPath = "/v1/reviews"

func (s *Server) check(r *http.Request) (any, error) {
	body, err := bodyOf(r)
	if err != nil {
		return nil, err
	}
	return s.Service.Check(r.Context(), body)
}

func (s *Server) approve(r *http.Request) (any, error) {
	return s.Service.Settle(r.Context(), r.PathValue("id"), true)
}

func (s *Server) deny(r *http.Request) (any, error) {
	return s.Service.Settle(r.Context(), r.PathValue("id"), false)
}

func (s *Server) revoke(r *http.Request) (any, error) {
	query, err := request.FromQuery(r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	isKnownUnsigned, err := request.ParseRevocation(query)
	if err != nil {
		return nil, err
	}
	return s.Service.Revoke(r.PathValue("id"), isKnownUnsigned)
}

func (s *Server) getVerdict(r *http.Request) (any, error) {
	fields, err := request.FromQuery("id=" + url.QueryEscape(r.PathValue("id")) + "&" + r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	query, err := request.ParseVerdictQuery(fields)
	if err != nil {
		return nil, err
	}
	return s.Service.Verdict(r.Context(), query)
}

func (s *Server) listVerdicts(r *http.Request) (any, error) {
	filter, err := s.filterOf(r)
	if err != nil {
		return nil, err
	}
	return s.Service.Verdicts(r.Context(), filter)
}

func (s *Server) listReviews(r *http.Request) (any, error) {
	filter, err := s.filterOf(r)
	if err != nil {
		return nil, err
	}
	return s.Service.Reviews(r.Context(), filter)
}

func (s *Server) filterOf(r *http.Request) (verdict.Filter, error) {
	query, err := request.FromQuery(r.URL.RawQuery)
	if err != nil {
		return verdict.Filter{}, err
	}
	return request.ParseFilter(query, s.Service.Context(r.Context()))
}

func (s *Server) listAlerts(r *http.Request) (any, error) {
	query, err := request.FromQuery(r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	filter, err := request.ParseAlertFilter(query, s.Service.Context(r.Context()))
	if err != nil {
		return nil, err
	}
	return s.Service.Alerts(r.Context(), filter)
}

func (s *Server) audit(r *http.Request) (any, error) {
	signer := s.Signer
	if did := r.URL.Query().Get("did"); did != "" {
		if _, err := proof.PublicKey(did); err != nil {
			return nil, &request.Error{Field: "did", Cause: err}
		}
		signer = did
	}
	return s.Store.Audit(r.Context(), signer)
}
