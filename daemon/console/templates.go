package console

import (
	"bytes"
	"html/template"
	"sync"
)

// pageTemplates has a *pageTemplate for each pageName that has been shown.
var pageTemplates sync.Map

// pageTemplate is a page with the layout around it. It is parsed when it is first shown, which most commands never do.
type pageTemplate struct {
	// mu is held through a rendering, since that binds the template's functions to its own address book.
	mu     sync.Mutex
	parsed *template.Template
}

func (c *Console) render(view page) ([]byte, error) {
	if view.addresses == nil {
		view.addresses = c.newAddressBook(c.Service.Policy())
	}
	stored, _ := pageTemplates.LoadOrStore(view.name, new(pageTemplate))
	return stored.(*pageTemplate).execute(view)
}

func (t *pageTemplate) execute(view page) (_ []byte, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.parsed == nil {
		t.parsed, err = parsePage(view.name)
	}
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err = t.parsed.Funcs(view.addresses.templateFuncs()).Execute(&html, view)
	return html.Bytes(), err
}

func parsePage(name pageName) (*template.Template, error) {
	return template.New("layout.html").
		Funcs(formatFuncs).
		Funcs(new(addressBook).templateFuncs()).
		ParseFS(files, "pages/layout.html", "pages/parts/*.html", "pages/"+string(name)+".html")
}
