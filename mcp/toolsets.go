package mcp

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/verdict"
)

// Toolsets is a choice among the sets of tools. An empty one has them all.
type Toolsets []string

// ParseToolsets reads a list with commas.
func ParseToolsets(list string) (Toolsets, error) {
	names := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' })
	for _, name := range names {
		if toolsets[name] == nil {
			return nil, fmt.Errorf("%s is not a toolset; they are %s", verdict.Quote(name), ToolsetNames())
		}
	}
	return names, nil
}

// ToolsetNames lists the toolsets for a person.
func ToolsetNames() string { return strings.Join(slices.Sorted(maps.Keys(toolsets)), ", ") }

// has reports whether a tool is chosen.
func (chosen Toolsets) has(name string) bool {
	if len(chosen) == 0 {
		return true
	}
	// KaiSign's clients count clear_sign_payload among their tools.
	if name == clearSignTool && slices.Contains(chosen, "kaisign") {
		return true
	}
	for _, set := range chosen {
		if slices.ContainsFunc(toolsets[set], func(t tool) bool { return t.name == name }) {
			return true
		}
	}
	return false
}

// toolsets holds every tool, under the names by which a client can ask for fewer.
var toolsets = map[string][]tool{
	"core":    coreTools,
	"history": historyTools,
	"kaisign": kaiSignTools,
	"kyaos":   kyaosTools,
	"moss":    mossTools,
}
