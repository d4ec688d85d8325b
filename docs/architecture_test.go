// Package docs has only tests, which hold the manual to the code.
package docs

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var tree = os.DirFS("..")

// files returns the project's files with an extension, by their path from its root.
func files(t *testing.T, extension string) (found []string) {
	t.Helper()
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", "testdata"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) == extension:
			found = append(found, name)
		}
		return nil
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("%d %s files: %v", len(found), extension, err)
	}
	return found
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(tree, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// rows has the row of each folder in the table of packages, counted from 1.
type rows map[string]int

func readRows(t *testing.T) rows {
	t.Helper()
	_, table, _ := strings.Cut(read(t, "docs/internals/architecture.md"), "## Packages")
	found := rows{}
	for i, row := range regexp.MustCompile("(?m)^\\| `(.+?)` \\|").FindAllStringSubmatch(table, -1) {
		for folder := range strings.SplitSeq(row[1], "`, `") {
			found[folder] = i + 1
		}
	}
	return found
}

// of returns the row of a package or of the folder that holds it, or zero if it has none.
func (r rows) of(folder string) int {
	for folder != "." && r[folder] == 0 {
		folder = path.Dir(folder)
	}
	return r[folder]
}

func isInside(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name, folder+"/") })
}

// importsOf returns the project's own packages that a file imports.
func importsOf(t *testing.T, name string) []string {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	var imports []string
	for _, spec := range file.Imports {
		folder, isOurs := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/clearwatch/clearwatch/")
		if isOurs {
			imports = append(imports, folder)
		}
	}
	return imports
}

func TestImportsPointDown(t *testing.T) {
	table := readRows(t)
	for _, name := range files(t, ".go") {
		isShipped := !isInside(name, "test", "cmd/demo", "internal/demo", "internal/devnet", "internal/safeservice")
		if !isShipped || strings.HasSuffix(name, "_test.go") {
			continue
		}
		row := table.of(path.Dir(name))
		for _, imported := range importsOf(t, name) {
			if row == 0 {
				t.Errorf("%s is in no row of the table", name)
			}
			if table.of(imported) < row {
				t.Errorf("%s imports %s, which is not below it", name, imported)
			}
			isJudge := imported == "pipeline/rules" || imported == "pipeline/sign"
			if isJudge && isInside(name, "watchers", "internal/guard") {
				t.Errorf("%s imports %s, but only reports", name, imported)
			}
		}
	}
}
