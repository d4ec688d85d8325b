package request

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

// The sizes of a page.
const (
	DefaultLimit = 20
	MaxLimit     = 200
)

// ParseFilter reads a filter from a JSON object. It may name a chain that is no
// longer configured, since the log outlives the config.
func ParseFilter(input []byte, c Context) (verdict.Filter, error) {
	obj, err := parseObject(input)
	if err != nil {
		return verdict.Filter{}, err
	}
	filter := verdict.Filter{
		Wallet:       optional(obj, c.asWallet, "wallet"),
		Agent:        orZero(optional(obj, asAgentName, "agent")),
		ChainID:      orZero(readChain(obj, c.Chains)),
		Decision:     orZero(optional(obj, oneOf(verdict.Decisions), "decision")),
		Source:       orZero(optional(obj, oneOf(verdict.Sources), "source")),
		Finding:      orZero(optional(obj, asFindingCode, "finding")),
		TxHash:       optional(obj, asHash, "txHash"),
		Counterparty: optional(obj, c.asParty, "counterparty"),
		State:        orZero(optional(obj, oneOf(verdict.PresentStates), "state")),
		Since:        orZero(optional(obj, asTime, "since")),
		Until:        orZero(optional(obj, asTime, "until")),
		Paging:       readPaging(obj),
	}
	obj.finish()
	return filter, obj.err()
}

// ParseAlertFilter reads a filter of alerts, as ParseFilter reads one of verdicts.
func ParseAlertFilter(input []byte, c Context) (verdict.AlertFilter, error) {
	obj, err := parseObject(input)
	if err != nil {
		return verdict.AlertFilter{}, err
	}
	filter := verdict.AlertFilter{
		Wallet:   optional(obj, c.asWallet, "wallet"),
		Agent:    orZero(optional(obj, asAgentName, "agent")),
		ChainID:  orZero(readChain(obj, c.Chains)),
		Severity: orZero(optional(obj, oneOf(verdict.AlertSeverities), "severity")),
		Code:     verdict.AlertCode(orZero(optional(obj, asFindingCode, "code"))),
		Open:     orZero(optional(obj, asBoolOrString, "open")),
		Stopped:  optional(obj, asBoolOrString, "stopped"),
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
	asAgentName   = inString(parseAgentName)
	asTime        = inString(parseTime)
)

var codePattern = regexp.MustCompile(`^[a-z0-9-]{1,64}$`)

func parseFindingCode(text string) (string, error) {
	if !codePattern.MatchString(text) {
		return "", fmt.Errorf("%s is not a finding code, such as would-revert", verdict.Quote(text))
	}
	return text, nil
}

// parseAgentName takes any name that could have been an agent's, since the log outlives the agents.
func parseAgentName(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if name == "" || len(name) > 64 || strings.ContainsFunc(name, unicode.IsControl) {
		return "", fmt.Errorf("%s is not the name of an agent", verdict.Quote(text))
	}
	return name, nil
}

// agePattern splits an age into whole days or weeks, which Go's durations lack, and the rest.
var agePattern = regexp.MustCompile(`^(\d{1,4})([dw])(\d.*)?$`)

// parseAge reads a duration that may start with days or weeks, such as 7d or 1d12h.
func parseAge(text string) (time.Duration, error) {
	parts := agePattern.FindStringSubmatch(text)
	if parts == nil {
		return time.ParseDuration(text)
	}
	days, err := strconv.Atoi(parts[1])
	if err != nil {
		return 0, err
	}
	if parts[2] == "w" {
		days *= 7
	}
	return time.ParseDuration(fmt.Sprint(24*days, "h", parts[3]))
}

// parseTime reads a time, a day in UTC, or how long ago.
func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, nil
		}
	}
	if ago, err := parseAge(strings.ToLower(strings.TrimSpace(text))); err == nil && ago > 0 {
		return time.Now().Add(-ago), nil
	}
	return time.Time{}, fmt.Errorf("%s is not a time; write 2026-12-31T18:00:00Z, 2026-12-31, or how long ago, as in 24h or 7d",
		verdict.Quote(text))
}

// ParseRevocation reads whether the operator says that nothing was signed.
func ParseRevocation(input []byte) (isKnownUnsigned bool, _ error) {
	obj, err := parseObject(input)
	if err != nil {
		return false, err
	}
	isKnownUnsigned = orZero(optional(obj, asBoolOrString, "unsigned"))
	obj.finish()
	return isKnownUnsigned, obj.err()
}
