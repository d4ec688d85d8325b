package docs

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^:)]*?)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func anchorsOf(page string) (anchors []string) {
	for _, found := range heading.FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return anchors
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, name := range files(t, ".md") {
		for _, found := range link.FindAllStringSubmatch(read(t, name), -1) {
			target, anchor := path.Join(path.Dir(name), found[1]), found[2]
			if found[1] == "" {
				target = name
			}
			if _, err := fs.Stat(tree, target); err != nil || anchor != "" && !slices.Contains(anchorsOf(read(t, target)), anchor) {
				t.Errorf("%s: %s leads nowhere", name, found[0])
			}
		}
		if path.Dir(name) == "docs" && !strings.Contains(read(t, "README.md"), "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}
