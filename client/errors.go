package client

import (
	"errors"

	"github.com/clearwatch/clearwatch/verdict"
)

// These errors mean that an answer cannot be relied on. Sign nothing after one.
var (
	// ErrForged reports an answer that has no proof, or was changed after it was signed.
	ErrForged = errors.New("the answer's proof does not hold")
	// ErrForeign reports an answer that another key signed than that of [Options.DID].
	ErrForeign = errors.New("the answer is from another guard")
	// ErrExpired reports a verdict whose time to authorise has passed. Ask again.
	ErrExpired = errors.New("the verdict has expired")
	// ErrMismatch reports a genuine verdict that is not the answer to the question.
	ErrMismatch = errors.New("the verdict is for another request")
	// ErrSignature reports a wrapped signer that returned something else than it was asked to sign.
	ErrSignature = errors.New("the signer did not sign the transaction that was authorised")
)

// StopError is a verdict that does not authorise its request: a rejection, a review that is still open, or a dry run.
type StopError struct {
	Verdict *verdict.Verdict
}

// Error says why the request was stopped and what can be done next, in words that are meant for an agent.
func (e *StopError) Error() string { return "clearwatch: " + verdict.Advice(e.Verdict) }

// APIError is an answer with another HTTP status than 200. After 429 or 503, asking again may help.
type APIError struct {
	Status  int
	Message string // cleaned, so it is fit to show
}

func (e *APIError) Error() string { return e.Message }
