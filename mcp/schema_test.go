package mcp

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
)

// portableSchema has only keywords that the Schema of Gemini's API has, and one type.
type portableSchema struct {
	Type        string                    `json:"type"`
	Description string                    `json:"description"`
	Enum        []string                  `json:"enum"`
	Minimum     *int                      `json:"minimum"`
	Maximum     *int                      `json:"maximum"`
	Items       *portableSchema           `json:"items"`
	Properties  map[string]portableSchema `json:"properties"`
	Required    []string                  `json:"required"`
}

var (
	portableName  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,63}$`)
	portableTypes = []string{"string", "integer", "boolean", "array", "object"}
)

func TestEverySchemaIsOneThatGeminiTakes(t *testing.T) {
	for _, offered := range slices.Concat(slices.Collect(maps.Values(toolsets))...) {
		var schema portableSchema
		if err := json.Unmarshal(offered.definition().RawInputSchema, &schema, json.RejectUnknownMembers(true)); err != nil {
			t.Errorf("%s: %v", offered.name, err)
			continue
		}
		expectPortable(t, offered.name, offered.name, schema)
	}
}

func expectPortable(t *testing.T, path, name string, schema portableSchema) {
	t.Helper()
	isUnlisted := func(required string) bool { return schema.Properties[required].Type == "" }
	for fault, isFound := range map[string]bool{
		"its name is not allowed":                   !portableName.MatchString(name),
		"it has no known type":                      !slices.Contains(portableTypes, schema.Type),
		"only and all objects must have properties": (schema.Type == "object") != (len(schema.Properties) > 0),
		"only and all arrays must have items":       (schema.Type == "array") != (schema.Items != nil),
		"only a string may have an enum":            schema.Enum != nil && schema.Type != "string",
		"it requires what it does not list":         slices.ContainsFunc(schema.Required, isUnlisted),
	} {
		if isFound {
			t.Errorf("%s: %s", path, fault)
		}
	}
	if schema.Items != nil {
		expectPortable(t, path+"[]", name, *schema.Items)
	}
	for member, inner := range schema.Properties {
		expectPortable(t, path+"."+member, member, inner)
	}
}
