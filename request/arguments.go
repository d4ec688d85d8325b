package request

import (
	"github.com/go-json-experiment/json/jsontext"
)

// ParseVerdictID reads the arguments of a tool that works on one verdict.
func ParseVerdictID(input []byte) (string, error) {
	o, err := parseObject(input)
	if err != nil {
		return "", err
	}
	id := required(o, asString, "id", "verdictId")
	o.finish()
	return id, *o.err
}

// ParseProofCheck reads a document to verify, and the signer to insist on, if any.
func ParseProofCheck(input []byte) (document []byte, did string, err error) {
	o, err := parseObject(input)
	if err != nil {
		return nil, "", err
	}
	did = orZero(optional(o, asString, "did"))
	document = required(o, asDocument, "verdict", "result", "proof")
	o.finish()
	return document, did, *o.err
}

// asDocument takes JSON as it is, or as the text of a string.
func asDocument(value jsontext.Value) ([]byte, error) {
	if value.Kind() != '"' {
		return value, nil
	}
	text, err := asString(value)
	return []byte(text), err
}
