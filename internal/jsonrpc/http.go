package jsonrpc

import (
	"errors"
	"io"
	"net/http"
	"time"

	json "github.com/go-json-experiment/json/v1"
)

const (
	maxBodyBytes = 1 << 20
	writeTimeout = time.Minute
)

// Serve reads a call or a batch, has answer fill in the replies, and writes them.
// A call that could not be read reaches answer with its error already set.
func Serve(w http.ResponseWriter, r *http.Request, answer func(calls []*Call)) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		WriteError(w, http.StatusRequestEntityTooLarge, NewError(InvalidRequest, "the request is larger than the limit of 1 MiB"))
		return
	}
	if err != nil {
		WriteError(w, http.StatusBadRequest, NewError(ParseError, "the request's body was cut short"))
		return
	}
	calls, isBatch, failure := parse(body)
	if failure != nil {
		WriteError(w, http.StatusOK, failure)
		return
	}
	answer(calls)
	replies := make([]Reply, len(calls))
	for i, call := range calls {
		replies[i] = call.Reply
	}
	if isBatch {
		writeJSON(w, http.StatusOK, replies)
	} else {
		writeJSON(w, http.StatusOK, replies[0])
	}
}

// WriteError answers a whole HTTP request with one error.
func WriteError(w http.ResponseWriter, status int, failure *Error) {
	writeJSON(w, status, Reply{Version: Version, Error: failure})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	// Without a deadline, a client that never reads keeps its answer in memory and its place among the token's requests.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	w.WriteHeader(status)
	// Encoding fails only when the client is gone.
	_ = json.NewEncoder(w).Encode(value)
}
