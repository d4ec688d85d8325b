package api

import (
	"context"
	"net/http"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// The routes of the stop button, and the one that acknowledges alerts.
const (
	PausePath       = "/v1/pause"
	ResumePath      = "/v1/resume"
	AcknowledgePath = "/v1/alerts/ack"
)

// PauseState is the answer of PausePath and ResumePath.
type PauseState struct {
	Paused verdict.Pauses `json:"paused"`
}

// changePause makes the endpoint of the service's Pause or Resume.
func (s *Server) changePause(change func(context.Context, *common.Address, string) (verdict.Pauses, error)) endpoint {
	return func(r *http.Request) (any, error) {
		body, err := bodyOf(r)
		if err != nil {
			return nil, err
		}
		wallet, err := request.ParsePause(body, s.Service.Context(r.Context()))
		if err != nil {
			return nil, err
		}
		pauses, err := change(r.Context(), wallet, "the operator")
		return PauseState{Paused: pauses}, err
	}
}

func (s *Server) acknowledge(r *http.Request) (any, error) {
	body, err := bodyOf(r)
	if err != nil {
		return nil, err
	}
	ids, err := request.ParseAlertIDs(body)
	if err != nil {
		return nil, err
	}
	return s.Service.Acknowledge(ids)
}
