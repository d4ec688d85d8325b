// Package request turns every form of input into a subject.
//
// What is judged must be what is signed, so nothing is dropped, guessed or
// rounded: an unknown field, two aliases that disagree and two forms at once
// are all errors, each of which names its field.
//
// The files and answers of other tools are envelopes around those forms. Each has a reader of its own, in the table in envelopes.go.
package request

import (
	"errors"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

// The limits of a request.
const (
	MaxBytes = 1 << 20
	// SmallBytes is the size up to which a request is bounded only by number, so that large ones cannot crowd it out.
	SmallBytes = 32 << 10
	MaxCalls   = 1000
	// MaxDepth bounds how deep calls may lie within calls.
	MaxDepth = 32
)

// maxNote is the most characters of a note that are kept.
const maxNote = 500

// ErrTooLarge reports a request over MaxBytes.
var ErrTooLarge = &Error{Cause: errors.New("the request is larger than the limit of 1 MiB")}

// Text undoes what editors and shells do to a saved file: a byte order mark, or UTF-16.
func Text(saved []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return text, err
}

// Context supplies what a request may leave unsaid.
type Context struct {
	Chains chain.Networks
	Policy *policy.Policy // the source of a chain's only wallet
	Chunks *Chunks        // nil where there are none
	Defaults
}

// Defaults are what a client was set up with, as they were typed.
type Defaults struct{ Chain, Wallet string }

// Parse reads a request. Its errors are of type *Error.
func Parse(input []byte, context Context) (verdict.Request, error) {
	text, err := boundedText(input)
	if err != nil {
		return verdict.Request{}, err
	}
	root, err := parseRequest(text)
	if err != nil {
		return verdict.Request{}, err
	}
	reader := parser{chains: context.Chains, chunks: context.Chunks, inputBytes: len(text)}
	reader.readRoot(root, context)
	return reader.Request, root.err()
}

// boundedText is Text for input that may be over MaxBytes.
func boundedText(input []byte) ([]byte, error) {
	if len(input) > MaxBytes {
		return nil, ErrTooLarge
	}
	text, err := Text(input)
	if err != nil {
		return nil, &Error{Cause: err}
	}
	return text, nil
}
