package api

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/agents"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/store/ledger"
)

// answerTimeout is how long a client may take to read an answer.
const answerTimeout = time.Minute

// answerFormat writes an empty list as [], and never as null.
var answerFormat = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsonv2.FormatNilSliceAsNull(false))

// endpoint works out the answer to a request, and leaves the writing to asJSON.
type endpoint func(*http.Request) (any, error)

// asJSON writes an endpoint's result as JSON, or its error with the status that fits.
func (s *Server) asJSON(answer endpoint) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := answer(r)
		if err != nil {
			s.writeFailure(w, r, err)
			return
		}
		writeJSON(w, http.StatusOK, result)
	})
}

// writeFailure tests the narrower errors first: ErrTooLarge is also bad input, and ErrBusy comes wrapped with ErrUnavailable.
func (s *Server) writeFailure(w http.ResponseWriter, r *http.Request, err error) {
	_, isBadInput := errors.AsType[*request.Error](err)
	switch {
	case hasTokenEnded(r):
		writeUnauthorized(w, agents.ErrTokenEnded)
	case errors.Is(err, agents.ErrExists):
		writeError(w, http.StatusConflict, err)
	case errors.Is(err, request.ErrTooLarge):
		writeError(w, http.StatusRequestEntityTooLarge, err)
	case errors.Is(err, guard.ErrOutOfScope):
		writeError(w, http.StatusForbidden, err)
	case isBadInput:
		writeError(w, http.StatusBadRequest, err)
	case errors.Is(err, store.ErrNotFound):
		writeError(w, http.StatusNotFound, err)
	case errors.Is(err, store.ErrSettled):
		writeError(w, http.StatusConflict, store.ErrSettled)
	case errors.Is(err, guard.ErrNotOpen), errors.Is(err, ledger.ErrNotAuthorised), errors.Is(err, ledger.ErrNotRevocable),
		errors.Is(err, store.ErrPaused):
		writeError(w, http.StatusConflict, err)
	case errors.Is(err, pipeline.ErrBusy):
		w.Header().Set("Retry-After", "1")
		writeError(w, http.StatusTooManyRequests, err)
	case errors.Is(err, store.ErrQuota):
		writeError(w, http.StatusTooManyRequests, err)
	case errors.Is(err, pipeline.ErrUnavailable), r.Context().Err() != nil:
		writeError(w, http.StatusServiceUnavailable, err)
	default:
		s.Log.Error("request failed", "route", r.Pattern, "err", err)
		writeError(w, http.StatusInternalServerError, err)
	}
}

func writeError(w http.ResponseWriter, status int, err error) {
	writeJSON(w, status, map[string]string{"error": err.Error()})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	// An answer that is written whole takes fewer system calls than one that is streamed in chunks.
	text, err := jsonv2.Marshal(value, answerFormat)
	if err != nil {
		writeError(w, http.StatusInternalServerError, err)
		return
	}
	text = append(text, '\n')
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	// Without a deadline, a client that never reads would keep its answer in memory.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(answerTimeout))
	w.WriteHeader(status)
	// This fails only when the client is gone.
	_, _ = w.Write(text)
}
