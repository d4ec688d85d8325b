package request

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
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
	o, err := parseObject(input)
	if err != nil {
		return verdict.Filter{}, err
	}
	p := parser{chains: chains}
	filter := verdict.Filter{
		Wallet:   optional(o, asAddress, "wallet"),
		ChainID:  orZero(optional(o, p.asChain, chainNames...)),
		Decision: orZero(optional(o, oneOf(verdict.Decisions), "decision")),
		Source:   orZero(optional(o, oneOf(verdict.Sources), "source")),
		Finding:  orZero(optional(o, inString(findingCode), "finding")),
		TxHash:   optional(o, asHash, "txHash"),
		Since:    orZero(optional(o, inString(moment), "since")),
		Until:    orZero(optional(o, inString(moment), "until")),
		Paging:   readPaging(o),
	}
	o.finish()
	return filter, *o.err
}

// ParseAlertFilter is ParseFilter for alerts.
func ParseAlertFilter(input []byte, chains chain.Networks) (verdict.AlertFilter, error) {
	o, err := parseObject(input)
	if err != nil {
		return verdict.AlertFilter{}, err
	}
	p := parser{chains: chains}
	filter := verdict.AlertFilter{
		Wallet:   optional(o, asAddress, "wallet"),
		ChainID:  orZero(optional(o, p.asChain, chainNames...)),
		Severity: orZero(optional(o, oneOf(verdict.AlertSeverities), "severity")),
		Code:     verdict.AlertCode(orZero(optional(o, inString(findingCode), "code"))),
		Since:    orZero(optional(o, inString(moment), "since")),
		Until:    orZero(optional(o, inString(moment), "until")),
		Paging:   readPaging(o),
	}
	o.finish()
	return filter, *o.err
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
			return nil, &Error{fieldName(name), errors.New("it is given more than once")}
		}
		if list[0] != "" {
			members[name] = list[0]
		}
	}
	return json.Marshal(members, jsontext.AllowInvalidUTF8(true))
}

func readPaging(o *object) verdict.Paging {
	paging := verdict.Paging{Limit: DefaultLimit, Before: orZero(optional(o, asUint64, "cursor", "next"))}
	if limit := optional(o, asUint64, "limit"); limit != nil {
		if *limit < 1 || *limit > MaxLimit {
			o.failf("limit", "it must be from 1 to %d", MaxLimit)
		}
		paging.Limit = int(*limit)
	}
	return paging
}

func oneOf[T ~string](choices []T) func(jsontext.Value) (T, error) {
	return inString(func(text string) (T, error) {
		choice := T(strings.ToLower(text))
		if !slices.Contains(choices, choice) {
			return "", fmt.Errorf("%s is none of %v", verdict.Quote(text), choices)
		}
		return choice, nil
	})
}

var codePattern = regexp.MustCompile(`^[a-z0-9-]{1,64}$`)

func findingCode(text string) (string, error) {
	if !codePattern.MatchString(text) {
		return "", fmt.Errorf("%s is not a finding code, such as would-revert", verdict.Quote(text))
	}
	return text, nil
}

// moment reads a time, a day in UTC, or how long ago.
func moment(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	if ago, err := time.ParseDuration(text); err == nil && ago > 0 {
		return time.Now().Add(-ago), nil
	}
	return time.Time{}, fmt.Errorf("%s is not a time; write 2026-12-31T18:00:00Z, 2026-12-31, or how long ago, as in 24h", verdict.Quote(text))
}
