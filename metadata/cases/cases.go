// Package cases runs the test files of the public ERC-7730 registry: each case
// is a transaction or a message, with the rendering that it should have.
//
// A case sees only what its file provides. No chain is asked.
package cases

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/verdict"
)

// Status is how a case ended.
type Status string

// The statuses.
const (
	Pass  Status = "pass"
	Fail  Status = "fail"  // it was rendered, but not as expected
	Error Status = "error" // it could not be rendered
)

// Result is the outcome of one case.
type Result struct {
	File        string    `json:"file"` // from the root of the checkout
	Description string    `json:"description"`
	Status      Status    `json:"status"`
	Rendered    *Rendered `json:"rendered"`          // nil after an error
	Message     string    `json:"message,omitempty"` // the error, or the first difference
}

// Case is a transaction or a message, and its expected rendering.
type Case struct {
	File        string          `json:"-"`
	Description string          `json:"description"`
	RawTx       hexutil.Bytes   `json:"rawTx"`
	From        *common.Address `json:"from"`
	TypedData   jsontext.Value  `json:"data"`
	Expected    Rendered        `json:"expected"`

	suite *suite
	err   error // why the case cannot run
}

// suite is what the cases of one file share.
type suite struct {
	subject  *metadata.Library // the descriptor under test, alone
	checkout *metadata.Library // for embedded calls
	provider provider
}

// Run runs the cases under a path: a registry checkout, one of its folders, or
// one file. Finding none is an error.
func Run(path string) ([]Result, error) {
	found, err := Load(path)
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(found))
	for i, c := range found {
		results[i] = c.Run()
	}
	return results, nil
}

// Run renders the case, and compares that with what is expected.
func (c *Case) Run() Result {
	result := Result{File: c.File, Description: c.Description, Status: Pass}
	rendering, err := c.render()
	if err != nil {
		result.Status, result.Message = Error, err.Error()
		return result
	}
	result.Rendered = Flatten(&rendering)
	if result.Message = result.Rendered.Difference(&c.Expected); result.Message != "" {
		result.Status = Fail
	}
	return result
}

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
	checkout, _ := metadata.LoadLibrary(fsys) // a problem that matters fails its case
	var all []*Case
	for _, name := range names {
		found, err := loadFile(fsys, name, checkout)
		if err != nil {
			found = []*Case{{File: name, err: err}}
		}
		all = append(all, found...)
	}
	if all == nil {
		return nil, fmt.Errorf("no test cases under %s: they belong in testsv2/NAME.tests.json, beside the descriptor", filepath.Clean(path))
	}
	return all, nil
}

func testFiles(fsys fs.FS, start string) (names []string, err error) {
	err = fs.WalkDir(fsys, start, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != start && (entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !entry.IsDir() && (name == start || path.Base(path.Dir(name)) == "testsv2" && path.Ext(name) == ".json"):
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
	s := &suite{checkout: checkout, provider: file.Provider}
	descriptor, err := metadata.Load(fsys, path.Join(path.Dir(name), file.Descriptor))
	if err == nil {
		s.subject = metadata.NewLibrary(descriptor)
	}
	found := make([]*Case, len(file.Tests))
	for i, c := range file.Tests {
		c.File, c.suite, c.err = name, s, err
		found[i] = &c
	}
	return found, nil
}
