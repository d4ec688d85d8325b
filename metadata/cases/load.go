package cases

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/verdict"
)

// Load reads the cases under a path. A file that cannot be read stands as one
// case that ends in an error, so that it is not mistaken for a success.
func Load(path string) ([]*Case, error) {
	root, start, err := metadata.Locate(path)
	if err != nil {
		return nil, err
	}
	fsys := os.DirFS(root)
	names, err := testFiles(fsys, start)
	if err != nil {
		return nil, err
	}
	// The checkout's problems are ignored here, since one that matters fails its case.
	checkout, _ := metadata.LoadLibrary(fsys)
	var all []*Case
	for _, name := range names {
		found, err := loadFile(fsys, name, checkout)
		if err != nil {
			found = []*Case{{File: name, err: err}}
		}
		all = append(all, found...)
	}
	if all == nil {
		return nil, fmt.Errorf("no test cases under %s: they belong in testsv2/NAME.tests.json, beside the descriptor",
			filepath.Clean(path))
	}
	return all, nil
}

func testFiles(fsys fs.FS, start string) (names []string, err error) {
	err = fs.WalkDir(fsys, start, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isIgnored := entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")
		isTestFile := path.Base(path.Dir(name)) == "testsv2" && path.Ext(name) == ".json"
		switch {
		case entry.IsDir() && name != start && isIgnored:
			return fs.SkipDir
		case !entry.IsDir() && (name == start || isTestFile):
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

func loadFile(fsys fs.FS, name string, checkout *metadata.Library) ([]*Case, error) {
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return nil, err
	}
	var file struct {
		Descriptor string   `json:"descriptor"`
		Provider   provider `json:"dataProvider"`
		Tests      []Case   `json:"tests"`
	}
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &file); err != nil {
		return nil, fmt.Errorf("not a file of test cases: %s", verdict.Quote(err.Error()))
	}
	if file.Descriptor == "" || len(file.Tests) == 0 {
		return nil, fmt.Errorf("not a file of test cases: it needs %q and %q", "descriptor", "tests")
	}
	shared := &suite{checkout: checkout, provider: file.Provider}
	descriptor, err := metadata.Load(fsys, path.Join(path.Dir(name), file.Descriptor))
	if err == nil {
		shared.subject = metadata.NewLibrary(descriptor)
	}
	found := make([]*Case, len(file.Tests))
	for i, c := range file.Tests {
		c.File = name
		c.suite = shared
		c.err = err
		found[i] = &c
	}
	return found, nil
}
