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

func folderOf(name string) string {
	folder, _, _ := strings.Cut(name, "/")
	return folder
}

func TestImportsPointDown(t *testing.T) {
	_, table, _ := strings.Cut(read(t, "docs/architecture.md"), "## Packages")
	rowOf := map[string]int{}
	for i, row := range regexp.MustCompile("(?m)^\\| `(.+?)` \\|").FindAllStringSubmatch(table, -1) {
		for folder := range strings.SplitSeq(row[1], "`, `") {
			rowOf[folder] = i + 1
		}
	}
	plumbing := []string{"internal/clock", "internal/newfile", "internal/schedule", "internal/shield"}
	for _, name := range files(t, ".go") {
		from, isPlumbing := folderOf(name), slices.Contains(plumbing, path.Dir(name))
		forTests := slices.Contains([]string{"devnet", "internal", "interop"}, from) && !isPlumbing
		if forTests || strings.HasSuffix(name, "_test.go") || path.Dir(name) == "cmd/demo" {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		if rowOf[from] == 0 && !isPlumbing && len(file.Imports) > 0 {
			t.Errorf("%s is in no row of the table", name)
		}
		for _, spec := range file.Imports {
			to, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/clearwatch/clearwatch/")
			judges := from == "watchers" && (to == "pipeline/rules" || to == "pipeline/sign")
			below := folderOf(to) == from || rowOf[folderOf(to)] > rowOf[from] || slices.Contains(plumbing, to)
			if ours && (!below || judges || isPlumbing) {
				t.Errorf("%s imports %s", name, to)
			}
		}
	}
}
