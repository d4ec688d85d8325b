package config

import (
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"go.yaml.in/yaml/v3"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// text is a scalar as it was typed, so that YAML cannot make a number of an
// unquoted address. Each ${NAME} in it is replaced from the environment.
type text struct {
	value string
	line  int
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

func (t *text) UnmarshalYAML(node *yaml.Node) (err error) {
	t.line = node.Line
	if node.Kind != yaml.ScalarNode {
		return t.errorf("expected a single value")
	}
	// YAML would take curly quotes for part of the value, and “off” for a folder's name.
	if node.Style == 0 && strings.IndexAny(node.Value, curlyQuotes) == 0 {
		return t.errorf(curlyAdvice)
	}
	t.value = strings.TrimSpace(variable.ReplaceAllStringFunc(node.Value, func(match string) string {
		name := variable.FindStringSubmatch(match)[1]
		if os.Getenv(name) == "" {
			err = t.errorf("the environment variable %s is not set; set it for this process, or write its value here", name)
		}
		return os.Getenv(name)
	}))
	return err
}

func (t text) errorf(format string, args ...any) error {
	if t.line == 0 {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("line %d: %w", t.line, fmt.Errorf(format, args...))
}

func (t text) address(key string) (common.Address, error) {
	if t.value == "" {
		return common.Address{}, t.errorf("%s: it is missing", key)
	}
	address, err := request.Address(t.value)
	if err != nil {
		return address, t.errorf("%s: %w", key, err)
	}
	return address, nil
}

func (t text) whole(key string) (verdict.DecimalAmount, error) {
	if t.value == "" {
		return "", nil
	}
	amount, err := verdict.ParseWhole(t.value)
	if err != nil {
		return "", t.errorf("%s: %w", key, err)
	}
	return amount, nil
}

// url never quotes the value in its error, since a URL may hold an API key.
func (t text) url(key, fallback string, schemes ...string) (string, error) {
	if t.value == "" {
		return fallback, nil
	}
	if strings.EqualFold(t.value, "off") {
		return "", nil
	}
	if !isURL(t.value, schemes...) {
		return "", t.errorf("%s: it must be off, or a URL that starts with %s://", key, strings.Join(schemes, ":// or "))
	}
	return t.value, nil
}

// isURL reports whether value is a URL with a host and one of the schemes.
func isURL(value string, schemes ...string) bool {
	parsed, err := url.Parse(value)
	return err == nil && parsed.Host != "" && slices.Contains(schemes, parsed.Scheme)
}

func (t text) duration(key string, fallback time.Duration) (time.Duration, error) {
	if t.value == "" {
		return fallback, nil
	}
	duration, err := time.ParseDuration(t.value)
	if err != nil || duration < 10*time.Millisecond {
		return 0, t.errorf("%s: it must be a time of at least 10ms, such as 30s", key)
	}
	return duration, nil
}

// texts is a list, or one value that stands for a list of one.
type texts []text

func (ts *texts) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return node.Decode((*[]text)(ts))
	}
	*ts = make(texts, 1)
	return node.Decode(&(*ts)[0])
}

func (ts texts) values() []string {
	values := make([]string, len(ts))
	for i, t := range ts {
		values[i] = t.value
	}
	return values
}

func (ts texts) chainIDs(key string, chains chain.Networks) (ids []uint64, err error) {
	for _, name := range ts {
		network := chains.Find(name.value)
		if network == nil {
			return nil, name.errorf("%s.chains: %s is not among the chains, which are %s", key, verdict.Quote(name.value), chains)
		}
		ids = append(ids, network.ID)
	}
	return ids, nil
}
