package metadata

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

const maxSteps = 2 * abi.MaxDepth

type stepKind uint8

const (
	memberStep    stepKind = iota // .name
	containerStep                 // @.name, only ever first
	indexStep                     // .[from]
	sliceStep                     // .[from:to], or .[] for everything
)

type step struct {
	kind     stepKind
	from, to int32 // counted from the end if negative
	name     string
}

var allItems = step{kind: sliceStep, to: math.MaxInt32}

// dataPath leads from the root of the arguments, or of the container, to a value.
type dataPath []step

var (
	stepPattern     = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\.?\[(-?\d{1,9})?(:(-?\d{1,9})?)?\])`)
	containerValues = []string{"from", "to", "value", "chainId"}
)

// parsePath reads a path. One with no root continues from scope.
func parsePath(text string, scope dataPath) (dataPath, error) {
	path := slices.Clone(scope)
	rest := "." + text
	hasRoot := text == "#" || strings.HasPrefix(text, "#.") || strings.HasPrefix(text, "@.")
	if hasRoot {
		path = nil
		rest = text[1:]
	}
	for rest != "" && rest != "." {
		match := stepPattern.FindStringSubmatch(rest)
		if match == nil || len(path) == maxSteps {
			return nil, fmt.Errorf("path %s is malformed or too long", verdict.Quote(text))
		}
		path = append(path, parseStep(match[1], match[2], match[3] != "", match[4]))
		rest = rest[len(match[0]):]
	}
	if strings.HasPrefix(text, "@.") {
		if len(path) == 0 || !slices.Contains(containerValues, path[0].name) {
			return nil, fmt.Errorf("path %s is none of @.from, @.to, @.value and @.chainId", verdict.Quote(text))
		}
		path[0].kind = containerStep
	}
	return path, nil
}

func parseStep(name, from string, hasColon bool, to string) step {
	number := func(digits string) int32 {
		// The pattern admits only numbers that fit, or no digits at all, which read as 0.
		n, _ := strconv.ParseInt(digits, 10, 32)
		return int32(n)
	}
	switch {
	case name != "":
		return step{kind: memberStep, name: name}
	case from != "" && !hasColon:
		return step{kind: indexStep, from: number(from)}
	case to == "":
		return step{kind: sliceStep, from: number(from), to: allItems.to}
	}
	return step{kind: sliceStep, from: number(from), to: number(to)}
}

func (p dataPath) String() string {
	parts := make([]string, len(p))
	for i, s := range p {
		switch {
		case s.kind == memberStep:
			parts[i] = s.name
		case s.kind == containerStep:
			parts[i] = "@." + s.name
		case s.kind == indexStep:
			parts[i] = fmt.Sprintf("[%d]", s.from)
		case s == allItems:
			parts[i] = "[]"
		case s.to == allItems.to:
			parts[i] = fmt.Sprintf("[%d:]", s.from)
		default:
			parts[i] = fmt.Sprintf("[%d:%d]", s.from, s.to)
		}
	}
	return strings.Join(parts, ".")
}

// within reports whether p leads to other, or to something inside it.
func (p dataPath) within(other dataPath) bool {
	return len(p) >= len(other) && slices.Equal(p[:len(other)], other)
}
