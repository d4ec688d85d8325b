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
			target := path.Join(path.Dir(name), found[1])
			anchor := found[2]
			if found[1] == "" {
				target = name
			}
			if _, err := fs.Stat(tree, target); err != nil || anchor != "" && !slices.Contains(anchorsOf(read(t, target)), anchor) {
				t.Errorf("%s: %s leads nowhere", name, found[0])
			}
		}
		page, isInManual := strings.CutPrefix(name, "docs/")
		if isInManual && page != "README.md" && !strings.Contains(read(t, "docs/README.md"), "("+page+")") {
			t.Errorf("docs/README.md does not list %s", name)
		}
	}
}
