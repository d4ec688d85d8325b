package metadata

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	maxFileSize = 1 << 20
	maxIncludes = 8
)

var errNotDescriptor = errors.New("not a descriptor: it has no context, display, metadata or includes")

// document is a file with its includes merged in.
type document struct {
	name     string
	data     []byte // of the file alone
	includes []string
	included [][]byte // the data of each
	root     *node
}

func readDocument(fsys fs.FS, name string) (*document, error) {
	data, root, err := readJSON(fsys, name)
	if err != nil {
		return nil, err
	}
	doc := &document{name: name, data: data, root: root}
	reference := root.get("includes")
	for reference != nil {
		next, err := doc.include(fsys, reference)
		if err != nil {
			return nil, fmt.Errorf("include %s: %w", verdict.Quote(reference.text()), err)
		}
		reference = next
	}
	return doc, nil
}

// include merges in the file that the last one read refers to. It returns that file's own reference, or nil.
func (d *document) include(fsys fs.FS, reference *node) (next *node, err error) {
	from := d.name
	if len(d.includes) > 0 {
		from = d.includes[len(d.includes)-1]
	}
	name, err := d.locate(from, reference)
	if err != nil {
		return nil, err
	}
	data, root, err := readJSON(fsys, name)
	if err != nil {
		return nil, err
	}
	// Merging overwrites the included file's reference, so it is read first.
	next = root.get("includes")
	d.includes = append(d.includes, name)
	d.included = append(d.included, data)
	d.root = merge(root, d.root)
	return next, nil
}

// locate finds the file that another includes.
func (d *document) locate(from string, reference *node) (string, error) {
	name := path.Join(path.Dir(from), reference.text())
	switch {
	case !reference.isText():
		return "", errors.New("includes must be one path, as a string")
	case strings.Contains(reference.text(), "://"):
		return "", errors.New("URLs are not fetched; save the file and include it by its relative path")
	case path.IsAbs(reference.text()) || !fs.ValidPath(name) || strings.Contains(name, `\`):
		return "", errors.New("it is outside the folder of descriptors")
	case name == d.name || slices.Contains(d.includes, name):
		return "", errors.New("the includes form a cycle")
	case len(d.includes) == maxIncludes:
		return "", fmt.Errorf("includes nest more than %d deep", maxIncludes)
	}
	return name, nil
}

func readJSON(fsys fs.FS, name string) ([]byte, *node, error) {
	data, err := readFile(fsys, name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		// The caller names the file, so only the cause is kept.
		err = pathErr.Err
	}
	if err != nil {
		return nil, nil, err
	}
	root, err := parseJSON(data)
	if err != nil {
		return nil, nil, err
	}
	if root.get("context") == nil && root.get("display") == nil && root.get("metadata") == nil && root.get("includes") == nil {
		return nil, nil, errNotDescriptor
	}
	return data, root, nil
}

func readFile(fsys fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, err
	}
	// Opening a pipe would wait for ever, so the kind of file is checked first.
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	file, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("the file is larger than %d MiB", maxFileSize>>20)
	}
	return data, err
}

// merge lays an including file's value over the included one, which it changes.
func merge(base, over *node) *node {
	if !base.isObject() || !over.isObject() {
		return over
	}
	for key, value := range over.all() {
		if key == "fields" && value.isArray() && base.get(key).isArray() {
			mergeFields(base.get(key), value)
		} else {
			base.set(key, merge(base.get(key), value))
		}
	}
	return base
}

// mergeFields merges fields that share a path, and appends the others.
func mergeFields(base, over *node) {
	pathOf := func(field *node) string { return strings.TrimPrefix(field.get("path").text(), "#.") }
	included := map[string]*node{}
	for _, field := range slices.Backward(base.items) {
		included[pathOf(field)] = field
	}
	for _, field := range over.items {
		if same := included[pathOf(field)]; same != nil && pathOf(field) != "" {
			merge(same, field)
		} else {
			base.items = append(base.items, field)
		}
	}
}
