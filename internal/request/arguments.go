package request

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxWait is less than the time after which clients commonly give up.
const MaxWait = 50 * time.Second

// VerdictQuery asks for one verdict.
type VerdictQuery struct {
	ID    string
	Wait  *time.Duration // for the operator to settle it; nil to get the verdict itself
	State bool           // asks what has become of its transaction instead
}

// ParseVerdictQuery reads a query. A wait is in seconds, and is cut to MaxWait.
func ParseVerdictQuery(input []byte) (VerdictQuery, error) {
	o, err := parseObject(input)
	if err != nil {
		return VerdictQuery{}, err
	}
	query := VerdictQuery{ID: required(o, asString, "id", "verdictId"), Wait: optional(o, asWait, "wait", "waitSeconds")}
	if query.State = orZero(optional(o, asSwitch, "state")); query.State && query.Wait != nil {
		o.failf("state", "it cannot go with wait")
	}
	o.finish()
	return query, *o.err
}

// asSwitch also takes true or false as a string, which is all that a URL can hold.
func asSwitch(value jsontext.Value) (bool, error) { return asBool(bytes.Trim(value, `"`)) }

func asWait(value jsontext.Value) (time.Duration, error) {
	if value.Kind() == 't' {
		return MaxWait, nil
	}
	seconds, err := asUint64(value)
	return time.Duration(min(seconds, uint64(MaxWait.Seconds()))) * time.Second, err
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
