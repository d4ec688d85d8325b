package api

import (
	"fmt"
	"net/http"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/request"
)

// changeConfig makes the endpoint whose body is one kind of change.
func changeConfig[T config.Change](s *Server) endpoint {
	return func(r *http.Request) (any, error) {
		body, err := bodyOf(r)
		if err != nil {
			return nil, err
		}
		var change T
		if err := jsonv2.Unmarshal(body, &change, jsonv2.RejectUnknownMembers(true)); err != nil {
			return nil, &request.Error{Cause: fmt.Errorf("the body is not as %s describes it: %w", OpenAPIPath, err)}
		}
		return s.Settings.Change(change)
	}
}

func (s *Server) reloadConfig(*http.Request) (any, error) { return s.Settings.Reload() }

func (s *Server) planRemember(r *http.Request) (any, error) {
	return s.Settings.Plan(r.PathValue("id"))
}

func (s *Server) approveAndRemember(r *http.Request) (any, error) {
	return s.Settings.ApproveAndRemember(r.Context(), r.PathValue("id"))
}
