package api

import (
	"cmp"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

// object is a JSON object.
type object = map[string]any

// specialSchemas are for the types whose JSON is not what their Go kind suggests, and for the sets of values that are closed.
var specialSchemas = map[reflect.Type]object{
	reflect.TypeFor[common.Address]():        refTo("Address"),
	reflect.TypeFor[common.Hash]():           refTo("Hash"),
	reflect.TypeFor[hexutil.Bytes]():         refTo("Bytes"),
	reflect.TypeFor[verdict.Amount]():        refTo("Amount"),
	reflect.TypeFor[verdict.Asset]():         refTo("Asset"),
	reflect.TypeFor[time.Time]():             {"type": "string", "format": "date-time"},
	reflect.TypeFor[jsontext.Value]():        {"type": "object"},
	reflect.TypeFor[verdict.Decision]():      {"type": "string", "enum": verdict.Decisions},
	reflect.TypeFor[verdict.PresentState]():  {"type": "string", "enum": verdict.PresentStates},
	reflect.TypeFor[verdict.Source]():        {"type": "string", "enum": verdict.Sources},
	reflect.TypeFor[verdict.AlertSeverity](): {"type": "string", "enum": verdict.AlertSeverities},
}

func refTo(name string) object { return object{"$ref": "#/components/schemas/" + name} }

// schemaSet makes JSON Schemas of Go types. Each struct gets a named schema, to which the others refer.
type schemaSet struct {
	names  map[reflect.Type]string // for the structs that do not go by their own name
	byName object
}

func (s schemaSet) of(t reflect.Type) object {
	if special, isSpecial := specialSchemas[t]; isSpecial {
		return maps.Clone(special)
	}
	switch t.Kind() {
	case reflect.Pointer:
		return s.of(t.Elem())
	case reflect.Struct:
		return refTo(s.define(t))
	case reflect.Slice:
		return object{"type": "array", "items": s.of(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": s.of(t.Elem())}
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Float64:
		return object{"type": "number"}
	default:
		return object{"type": "integer"}
	}
}

// define adds a struct's schema if it is new, and returns its name.
func (s schemaSet) define(t reflect.Type) string {
	name := cmp.Or(s.names[t], schemaName(t))
	if s.byName[name] == nil {
		// The schema is entered before it is filled, because a call contains calls.
		schema := object{"type": "object", "properties": object{}, "required": []string{}}
		s.byName[name] = schema
		s.addMembers(schema, t, false)
	}
	return name
}

// schemaName puts the package before a type's name, since many packages have a Status.
func schemaName(t reflect.Type) string {
	folder := path.Base(t.PkgPath())
	if folder == "verdict" || folder == "api" {
		return t.Name()
	}
	return strings.ToUpper(folder[:1]) + folder[1:] + t.Name()
}

// addMembers adds a struct's fields to a schema. Those of a struct that is embedded by pointer may all be absent.
func (s schemaSet) addMembers(schema object, t reflect.Type, mayBeAbsent bool) {
	for field := range t.Fields() {
		tag := strings.Split(field.Tag.Get("json"), ",")
		name := tag[0]
		isOptional := slices.Contains(tag[1:], "omitempty") || slices.Contains(tag[1:], "omitzero")
		isPointer := field.Type.Kind() == reflect.Pointer
		switch {
		case !field.IsExported() || name == "-":
			continue
		case field.Anonymous && isPointer:
			s.addMembers(schema, field.Type.Elem(), true)
			continue
		case field.Anonymous:
			s.addMembers(schema, field.Type, mayBeAbsent)
			continue
		}
		member := s.of(field.Type)
		if slices.Contains(tag[1:], "string") {
			member = refTo("Amount")
		}
		if isPointer && !isOptional {
			member = object{"anyOf": []any{member, object{"type": "null"}}}
		}
		schema["properties"].(object)[name] = member
		if !isOptional && !mayBeAbsent {
			schema["required"] = append(schema["required"].([]string), name)
		}
	}
}
