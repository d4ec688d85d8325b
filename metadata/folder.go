package metadata

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// LoadLibrary loads the descriptors in a folder and below it. A file that cannot
// be used is reported, and does not stop the rest.
func LoadLibrary(fsys fs.FS) (*Library, []Problem) { return loadAll(fsys, loadUnlessFragment) }

// LoadSnapshot is [LoadLibrary] for files that can never change, such as an archive in memory. Most of a registry is never
// used, so this checks each descriptor whole, but keeps its fields only from the first time that it is rendered.
func LoadSnapshot(snapshot fs.FS) (*Library, []Problem) { return loadAll(snapshot, loadWithoutFields) }

func loadAll(fsys fs.FS, load func(fsys fs.FS, name string) (*Descriptor, error)) (*Library, []Problem) {
	names, problems := Files(fsys, ".")
	var descriptors []*Descriptor
	for _, name := range names {
		descriptor, err := load(fsys, name)
		if err != nil {
			problems = append(problems, Problem{File: name, Cause: err.Error(), Warning: errors.Is(err, errNotDescriptor)})
			continue
		}
		if descriptor != nil {
			descriptors = append(descriptors, descriptor)
		}
	}
	return NewLibrary(descriptors...), problems
}

// loadUnlessFragment returns no descriptor, and no error, for a file that can only be included.
func loadUnlessFragment(fsys fs.FS, name string) (*Descriptor, error) {
	doc, err := readDocument(fsys, name)
	if err != nil {
		return nil, err
	}
	if doc.isFragment() {
		return nil, nil
	}
	return compile(doc, nil)
}

// isFragment reports whether a file binds nothing, and so can only be included.
// It may well refer to constants that its includer defines.
func (d *document) isFragment() bool {
	context := d.root.get("context")
	for _, key := range []string{"deployments", "address", "factory", "domain", "domainSeparator"} {
		if context.get("contract", key) != nil || context.get("eip712", key) != nil {
			return false
		}
	}
	return true
}

// Files lists the JSON files at or below root that may be descriptors. It passes
// over what a registry keeps beside them: tests, schemas, signatures and indexes.
func Files(fsys fs.FS, root string) (names []string, problems []Problem) {
	// The walk cannot fail, since this function returns no error but fs.SkipDir.
	_ = fs.WalkDir(fsys, root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			problems = append(problems, Problem{File: name, Cause: err.Error()})
		case name != root && isAuxiliary(entry):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && (name == root || strings.EqualFold(path.Ext(name), ".json")):
			names = append(names, name)
		}
		return nil
	})
	return names, problems
}

func isAuxiliary(entry fs.DirEntry) bool {
	name := entry.Name()
	if entry.IsDir() && slices.Contains([]string{"tests", "testsv2", "sigs", "specs", "auditors", "node_modules"}, name) {
		return true
	}
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "index.") ||
		strings.HasSuffix(name, ".schema.json") || strings.HasSuffix(name, ".tests.json")
}
