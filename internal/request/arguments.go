package request

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// MaxWait is less than the time after which clients commonly give up.
const MaxWait = 50 * time.Second

// VerdictQuery asks for one verdict.
type VerdictQuery struct {
	ID string
	// Wait is how long to wait for the operator to settle the verdict. If it is nil, the verdict itself is wanted.
	Wait *time.Duration
	// State asks what has become of the verdict's transaction instead.
	State bool
}

// ParseVerdictQuery reads a query. A wait is in seconds, and is cut to MaxWait.
func ParseVerdictQuery(input []byte) (VerdictQuery, error) {
	obj, err := parseObject(input)
	if err != nil {
		return VerdictQuery{}, err
	}
	query := VerdictQuery{
		ID:    required(obj, asString, "id", "verdictId"),
		Wait:  optional(obj, asWait, "wait", "waitSeconds"),
		State: orZero(optional(obj, asBoolOrString, "state")),
	}
	if query.State && query.Wait != nil {
		obj.failf("state", "it cannot go with wait")
	}
	obj.finish()
	return query, obj.err()
}

// asBoolOrString also takes true or false as a string, which is all that a URL can hold.
func asBoolOrString(value jsontext.Value) (bool, error) { return asBool(bytes.Trim(value, `"`)) }

// asWait reads a number of seconds, or true for the longest wait.
func asWait(value jsontext.Value) (time.Duration, error) {
	if value.Kind() == jsontext.KindTrue {
		return MaxWait, nil
	}
	seconds, err := asUint64(value)
	seconds = min(seconds, uint64(MaxWait.Seconds()))
	return time.Duration(seconds) * time.Second, err
}

// ParseProofCheck reads a document to verify, and the signer to insist on, if any.
func ParseProofCheck(input []byte) (document []byte, did string, err error) {
	obj, err := parseObject(input)
	if err != nil {
		return nil, "", err
	}
	did = orZero(optional(obj, asString, "did"))
	document = required(obj, asDocument, "verdict", "result", "proof")
	obj.finish()
	return document, did, obj.err()
}

// asDocument takes JSON as it is, or as the text of a string.
func asDocument(value jsontext.Value) ([]byte, error) {
	if value.Kind() != jsontext.KindString {
		return value, nil
	}
	text, err := asString(value)
	return []byte(text), err
}

// Members returns all of a tool's arguments, KYA-OS's included. It is as strict on syntax as every other reader.
func Members(input []byte) (map[string]jsonv1.RawMessage, error) {
	if _, err := parseObject(input); err != nil {
		return nil, err
	}
	var members map[string]jsonv1.RawMessage
	err := json.Unmarshal(input, &members)
	return members, err
}
