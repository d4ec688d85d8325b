package console

import (
	"html/template"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jba/templatecheck"
)

// typedPage is a page whose content has a type that can be checked.
type typedPage[T any] struct {
	page
	Content T
}

// A template names its fields only in text, so a renamed one would fail only once a page that has it is shown.
func TestEveryPageNamesOnlyFieldsThatExist(t *testing.T) {
	contents := map[pageName]any{
		agentsPage:      typedPage[agentsView]{},
		alertsPage:      typedPage[list[alertRow]]{},
		allowancesPage:  typedPage[allowancesView]{},
		consentPage:     typedPage[consentView]{},
		delegationsPage: typedPage[delegationsView]{},
		overviewPage:    typedPage[overview]{},
		policyPage:      typedPage[policyView]{},
		preflightPage:   typedPage[preflightForms]{},
		problemPage:     typedPage[string]{},
		pulsePage:       typedPage[string]{},
		reviewsPage:     typedPage[list[verdictRow]]{},
		signInPage:      typedPage[string]{},
		spendingPage:    typedPage[spendingContent]{},
		verdictPage:     typedPage[verdictView]{},
		verdictsPage:    typedPage[list[verdictRow]]{},
	}
	entries, err := fs.ReadDir(files, "pages")
	if err != nil {
		t.Fatal(err)
	}
	shared, err := fs.Glob(files, "pages/parts/*.html")
	if err != nil {
		t.Fatal(err)
	}
	shared = append(shared, "pages/layout.html")
	for _, entry := range entries {
		if entry.IsDir() || entry.Name() == "layout.html" {
			continue
		}
		name := pageName(strings.TrimSuffix(entry.Name(), ".html"))
		if contents[name] == nil {
			t.Fatalf("the page %s has no type here", name)
		}
		templates := checkable(t, append(shared, "pages/"+entry.Name())...)
		if err := templatecheck.CheckHTML(templates, contents[name]); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

var templateCall = regexp.MustCompile(`\{\{-? *template "[^"]+" (.+?) *-?\}\}`)

// checkable repeats the argument of each call of a template, since the checker looks only at that of the first call.
func checkable(t *testing.T, names ...string) *template.Template {
	t.Helper()
	templates := template.New("layout").Funcs(formatFuncs).Funcs(new(addressBook).templateFuncs())
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			t.Fatal(err)
		}
		template.Must(templates.Parse(templateCall.ReplaceAllString(string(text), "{{$$argument := ${1}}}${0}")))
	}
	return templates
}

func TestRenderingsOfOnePageKeepToTheirOwnAddresses(t *testing.T) {
	const text = `{{range pieces .Content}}{{.Like}}{{end}}`
	shared := &pageTemplate{parsed: template.Must(template.New("page").Funcs(new(addressBook).templateFuncs()).Parse(text))}
	shown := common.Address{0: 0xab, 19: 0xcd}
	var renderings sync.WaitGroup
	for i := range byte(50) {
		lookAlike := shown
		lookAlike[10] = i + 1
		renderings.Go(func() {
			html, err := shared.execute(page{Content: shown.Hex(), addresses: &addressBook{known: []common.Address{lookAlike}}})
			if err != nil || string(html) != lookAlike.Hex() {
				t.Errorf("got %s and %v, want %s", html, err, lookAlike)
			}
		})
	}
	renderings.Wait()
}
