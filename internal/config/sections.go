package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// section is a part of the file that has fixed keys.
type section struct {
	path string
	keys []string
}

// sectionsByType holds the sections by the name of the type that they are decoded into.
var sectionsByType = sectionsOf(reflect.TypeFor[file](), "", map[string]section{})

// sectionsOf adds to found the section that goType decodes, and every section beneath it.
func sectionsOf(goType reflect.Type, path string, found map[string]section) map[string]section {
	switch {
	case goType.Kind() == reflect.Slice:
		return sectionsOf(goType.Elem(), path, found)
	case goType.Kind() == reflect.Map:
		return sectionsOf(goType.Elem(), path+".NAME", found)
	case goType == reflect.TypeFor[kaiSignFile]():
		goType = reflect.TypeFor[kaiSignKeys]()
	case goType.Kind() != reflect.Struct || goType == reflect.TypeFor[yaml.Node]():
		return found
	}
	keys := keysOf(goType)
	names := slices.Sorted(maps.Keys(keys))
	found[goType.String()] = section{path: strings.TrimPrefix(path, "."), keys: names}
	for _, key := range names {
		sectionsOf(keys[key], path+"."+key, found)
	}
	return found
}

func keysOf(goType reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for field := range goType.Fields() {
		if tag := field.Tag.Get("yaml"); tag == ",inline" {
			maps.Copy(keys, keysOf(field.Type))
		} else if field.IsExported() {
			keys[cmp.Or(tag, strings.ToLower(field.Name))] = field.Type
		}
	}
	return keys
}

// sectionsWithKey lists the sections that have a key.
func sectionsWithKey(key string) (paths []string) {
	for _, candidate := range sectionsByType {
		if slices.Contains(candidate.keys, key) {
			paths = append(paths, cmp.Or(candidate.path, "the top level"))
		}
	}
	slices.Sort(paths)
	return paths
}
