package request

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// The sizes of a page.
const (
	DefaultLimit = 20
	MaxLimit     = 200
)

// ParseFilter reads a filter from a JSON object. It may name a chain that is no
// longer configured, since the log outlives the config.
func ParseFilter(input []byte, chains chain.Networks) (verdict.Filter, error) {
	obj, err := parseObject(input)
	if err != nil {
		return verdict.Filter{}, err
	}
	filter := verdict.Filter{
		Wallet:   optional(obj, asAddress, "wallet"),
		ChainID:  orZero(readChain(obj, chains)),
		Decision: orZero(optional(obj, oneOf(verdict.Decisions), "decision")),
		Source:   orZero(optional(obj, oneOf(verdict.Sources), "source")),
		Finding:  orZero(optional(obj, asFindingCode, "finding")),
		TxHash:   optional(obj, asHash, "txHash"),
		Since:    orZero(optional(obj, asTime, "since")),
		Until:    orZero(optional(obj, asTime, "until")),
		Paging:   readPaging(obj),
	}
	obj.finish()
	return filter, obj.err()
}

// ParseAlertFilter reads a filter of alerts, as ParseFilter reads one of verdicts.
func ParseAlertFilter(input []byte, chains chain.Networks) (verdict.AlertFilter, error) {
	obj, err := parseObject(input)
	if err != nil {
		return verdict.AlertFilter{}, err
	}
	filter := verdict.AlertFilter{
		Wallet:   optional(obj, asAddress, "wallet"),
		ChainID:  orZero(readChain(obj, chains)),
		Severity: orZero(optional(obj, oneOf(verdict.AlertSeverities), "severity")),
		Code:     verdict.AlertCode(orZero(optional(obj, asFindingCode, "code"))),
		Since:    orZero(optional(obj, asTime, "since")),
		Until:    orZero(optional(obj, asTime, "until")),
		Paging:   readPaging(obj),
	}
	obj.finish()
	return filter, obj.err()
}

// FromQuery rewrites a URL's query as the JSON object that the parsers take.
func FromQuery(query string) ([]byte, error) {
	given, err := url.ParseQuery(query)
	if err != nil {
		return nil, &Error{Cause: errors.New("the URL's query is malformed")}
	}
	members := map[string]string{}
	for name, list := range given {
		if len(list) > 1 {
			return nil, &Error{Field: fieldName(name), Cause: errors.New("it is given more than once")}
		}
		if list[0] != "" {
			members[name] = list[0]
		}
	}
	return json.Marshal(members, jsontext.AllowInvalidUTF8(true))
}

func readPaging(obj *object) verdict.Paging {
	paging := verdict.Paging{Limit: DefaultLimit, Before: orZero(optional(obj, asUint64, "cursor", "next"))}
	if limit := optional(obj, asUint64, "limit"); limit != nil {
		if *limit < 1 || *limit > MaxLimit {
			obj.failf("limit", "it must be from 1 to %d", MaxLimit)
		}
		paging.Limit = int(*limit)
	}
	return paging
}

var (
	asFindingCode = inString(parseFindingCode)
	asTime        = inString(parseTime)
)

var codePattern = regexp.MustCompile(`^[a-z0-9-]{1,64}$`)

func parseFindingCode(text string) (string, error) {
	if !codePattern.MatchString(text) {
		return "", fmt.Errorf("%s is not a finding code, such as would-revert", verdict.Quote(text))
	}
	return text, nil
}

// parseTime reads a time, a day in UTC, or how long ago.
func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, nil
		}
	}
	if ago, err := time.ParseDuration(text); err == nil && ago > 0 {
		return time.Now().Add(-ago), nil
	}
	return time.Time{}, fmt.Errorf("%s is not a time; write 2026-12-31T18:00:00Z, 2026-12-31, or how long ago, as in 24h",
		verdict.Quote(text))
}
