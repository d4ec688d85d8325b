package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xrash/smetrics"
	"go.yaml.in/yaml/v3"

	"github.com/clearwatch/clearwatch/verdict"
)

var (
	unknownField = regexp.MustCompile(`(?s)field (.+) not found in type (.*)`)
	wrongType    = regexp.MustCompile("(?s)cannot unmarshal !!\\w+ (`.*` )?into (.*)")
	keyLike      = regexp.MustCompile(`^[\w -]{1,24}$`)
)

// reword takes Go's type names out of the YAML decoder's messages, along with
// the values that they quote, which may be secret.
func reword(err error) error {
	problems, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		message, isSyntaxError := strings.CutPrefix(err.Error(), "yaml: ")
		if isSyntaxError {
			message += "; check the indentation, quotes and brackets from there on"
		}
		return errors.New(message)
	}
	lines := make([]string, len(problems.Errors))
	for i, line := range problems.Errors {
		if match := unknownField.FindStringSubmatch(line); match != nil {
			line = strings.Replace(line, match[0], describeUnknownKey(match[1], match[2]), 1)
		} else if match := wrongType.FindStringSubmatch(line); match != nil {
			line = strings.Replace(line, match[0], describeExpected(match[2]), 1)
		}
		lines[i] = line
	}
	return errors.New(strings.Join(lines, "\n"))
}

func describeExpected(goType string) string {
	switch {
	case strings.HasPrefix(goType, "[]"):
		return "expected a list; start each item with a dash and a space"
	case goType == "bool":
		return "expected true or false"
	case goType == "float64":
		return "expected a number"
	default:
		return "expected keys with values"
	}
}

func describeUnknownKey(key, goType string) string {
	known := sectionsByType[goType].keys
	choices := "the keys here are " + strings.Join(known, ", ")
	// The text is not quoted, since it may be a URL or a secret that has lost its key.
	if !keyLike.MatchString(key) {
		return "a value stands where a key should; " + choices
	}
	problem := "unknown key " + verdict.Quote(key)
	meant := nearest(key, known)
	// The singular of a key that belongs here is a typo, even if another section has that very key.
	lacksPlural := meant == key+"s"
	if paths := sectionsWithKey(key); len(paths) > 0 && !lacksPlural {
		return fmt.Sprintf("%s; check its indentation, as it belongs in %s", problem, strings.Join(paths, " or "))
	}
	if meant != "" {
		return fmt.Sprintf("%s; did you mean %s?", problem, meant)
	}
	return problem + "; " + choices
}

// nearest returns the choice that a word is likely a typo of, or "".
func nearest(word string, choices []string) (best string) {
	fewestEdits := max(3, len(word)/2)
	for _, choice := range choices {
		if edits := smetrics.WagnerFischer(strings.ToLower(word), choice, 1, 1, 2); edits < fewestEdits {
			best = choice
			fewestEdits = edits
		}
	}
	return best
}

// withLine gives a line to an error that has none, from the key that it starts with.
func withLine(err error, document *yaml.Node) error {
	path, _, _ := strings.Cut(err.Error(), ": ")
	if len(document.Content) == 0 {
		return err
	}
	position := text{line: lineOf(path, document.Content[0])}
	return position.errorf("%w", err)
}

// lineOf follows a path such as wallets[0].address as far as the document has it. It returns the
// line of the last step that it found, or 0 if it found none.
func lineOf(path string, node *yaml.Node) int {
	line := 0
	isSeparator := func(r rune) bool { return strings.ContainsRune(".[]", r) }
	for step := range strings.FieldsFuncSeq(path, isSeparator) {
		if index, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && index < len(node.Content) {
			node = node.Content[index]
			line = node.Line
			continue
		}
		index := slices.IndexFunc(node.Content, func(key *yaml.Node) bool { return strings.EqualFold(key.Value, step) })
		// The content of a mapping alternates between keys and values.
		isKey := node.Kind == yaml.MappingNode && index >= 0 && index%2 == 0
		if !isKey {
			break
		}
		line = node.Content[index].Line
		node = node.Content[index+1]
	}
	return line
}
