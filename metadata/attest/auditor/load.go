package auditor

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/clearwatch/clearwatch/metadata"
)

const maxFileSize = 64 << 10

// Load verifies the files of every folder named sigs below root. One that is no good is
// reported, and does not stop the rest.
func Load(fsys fs.FS, root string) (signatures []Signature, problems []metadata.Problem) {
	// A folder that cannot be read is reported by whoever loads its descriptors.
	_ = fs.WalkDir(fsys, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == root {
			return nil //nolint:nilerr // The loader of descriptors reports it.
		}
		isIgnored := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"
		if isIgnored && entry.IsDir() {
			return fs.SkipDir
		}
		isSignature := path.Base(path.Dir(name)) == "sigs" && strings.EqualFold(path.Ext(name), ".json")
		if isIgnored || entry.IsDir() || !isSignature {
			return nil
		}
		if signature, err := read(fsys, name); err != nil {
			problems = append(problems, metadata.Problem{File: name, Cause: err.Error()})
		} else {
			signatures = append(signatures, signature)
		}
		return nil
	})
	return signatures, problems
}

func read(fsys fs.FS, name string) (Signature, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return Signature{}, err
	}
	// Opening a pipe would wait for ever, so the kind of file is checked first.
	if !info.Mode().IsRegular() {
		return Signature{}, errors.New("not a regular file")
	}
	if info.Size() > maxFileSize {
		return Signature{}, fmt.Errorf("not an auditor's signature: it is larger than %d KiB", maxFileSize>>10)
	}
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return Signature{}, err
	}
	return Parse(data)
}
