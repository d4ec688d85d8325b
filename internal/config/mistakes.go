package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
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
		message, syntax := strings.CutPrefix(err.Error(), "yaml: ")
		if syntax {
			message += "; check the indentation, quotes and brackets from there on"
		}
		return errors.New(message)
	}
	lines := make([]string, len(problems.Errors))
	for i, line := range problems.Errors {
		if match := unknownField.FindStringSubmatch(line); match != nil {
			line = strings.Replace(line, match[0], unknownKey(match[1], match[2]), 1)
		} else if match := wrongType.FindStringSubmatch(line); match != nil {
			line = strings.Replace(line, match[0], expected(match[2]), 1)
		}
		lines[i] = line
	}
	return errors.New(strings.Join(lines, "\n"))
}

func expected(goType string) string {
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

// section is a part of the file that has fixed keys.
type section struct {
	path string
	keys []string
}

// sections holds them by the name of the type that they are decoded into.
var sections = sectionsOf(reflect.TypeFor[file](), "", map[string]section{})

func sectionsOf(t reflect.Type, path string, found map[string]section) map[string]section {
	switch {
	case t.Kind() == reflect.Slice:
		return sectionsOf(t.Elem(), path, found)
	case t.Kind() == reflect.Map:
		return sectionsOf(t.Elem(), path+".NAME", found)
	case t == reflect.TypeFor[kaiSignFile]():
		t = reflect.TypeFor[kaiSignKeys]()
	case t.Kind() != reflect.Struct || t == reflect.TypeFor[yaml.Node]():
		return found
	}
	keys := keysOf(t)
	found[t.String()] = section{strings.TrimPrefix(path, "."), slices.Sorted(maps.Keys(keys))}
	for _, key := range found[t.String()].keys {
		sectionsOf(keys[key], path+"."+key, found)
	}
	return found
}

func keysOf(t reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for field := range t.Fields() {
		if tag := field.Tag.Get("yaml"); tag == ",inline" {
			maps.Copy(keys, keysOf(field.Type))
		} else if field.IsExported() {
			keys[cmp.Or(tag, strings.ToLower(field.Name))] = field.Type
		}
	}
	return keys
}

// homesOf lists the sections that have a key.
func homesOf(key string) (paths []string) {
	for _, s := range sections {
		if slices.Contains(s.keys, key) {
			paths = append(paths, cmp.Or(s.path, "the top level"))
		}
	}
	slices.Sort(paths)
	return paths
}

func unknownKey(key, goType string) string {
	known := sections[goType].keys
	choices := "the keys here are " + strings.Join(known, ", ")
	if !keyLike.MatchString(key) { // it may be a URL or a secret that has lost its key
		return "a value stands where a key should; " + choices
	}
	problem := "unknown key " + verdict.Quote(key)
	if homes := homesOf(key); len(homes) > 0 && nearest(key, known) != key+"s" {
		return fmt.Sprintf("%s; check its indentation, as it belongs in %s", problem, strings.Join(homes, " or "))
	}
	if meant := nearest(key, known); meant != "" {
		return fmt.Sprintf("%s; did you mean %s?", problem, meant)
	}
	return problem + "; " + choices
}

// nearest returns the choice that a word is likely a slip for, or "".
func nearest(word string, choices []string) (best string) {
	least := max(3, len(word)/2)
	for _, choice := range choices {
		if edits := smetrics.WagnerFischer(strings.ToLower(word), choice, 1, 1, 2); edits < least {
			best, least = choice, edits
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
	node, at := document.Content[0], text{}
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		if i, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && i < len(node.Content) {
			node = node.Content[i]
			at.line = node.Line
			continue
		}
		i := slices.IndexFunc(node.Content, func(key *yaml.Node) bool { return strings.EqualFold(key.Value, step) })
		if node.Kind != yaml.MappingNode || i < 0 || i%2 == 1 {
			break
		}
		at.line, node = node.Content[i].Line, node.Content[i+1]
	}
	return at.errorf("%w", err)
}
