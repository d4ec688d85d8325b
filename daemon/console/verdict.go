package console

import (
	"html/template"
	"net/url"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/verdict"
)

func pathOf(verdictID string) string { return "/verdicts/" + url.PathEscape(verdictID) }

func (c *Console) pageOf(view verdictView) page {
	current := c.Service.Policy()
	if view.Wallet != nil {
		current = current.For(view.ChainID, *view.Wallet)
	}
	addresses := c.newAddressBook(current)
	for _, finding := range view.Findings {
		addresses.addAddressesIn(finding.Message)
	}
	words := []string{view.Standing.Decision.Word}
	for _, mark := range []badge{view.Standing.Later, view.Standing.State} {
		if mark.Word != "" {
			words = append(words, mark.Word)
		}
	}
	return page{
		name:      verdictPage,
		Title:     strings.Join(words, ", ") + ": " + verdict.Clean(view.Summary, 60),
		Section:   verdictsPage,
		Content:   view,
		addresses: addresses,
	}
}

func (c *Console) showVerdict(r pageRequest) error {
	view, err := c.verdictViewOf(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	view.Actions, err = c.actionsOn(r, view)
	if err != nil {
		return err
	}
	return c.show(r, c.pageOf(view))
}

// sendReport gives the page as one file, signed as a whole, so that its words cannot be changed around a valid verdict.
func (c *Console) sendReport(r pageRequest) error {
	view, err := c.verdictViewOf(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	style, err := files.ReadFile("static/console.css")
	if err != nil {
		return err
	}
	view.IsReport = true
	report := c.pageOf(view)
	// The style sheet is our own file, so it needs no escaping.
	report.Style = template.CSS(style)
	html, err := c.render(report)
	if err != nil {
		return err
	}
	signed, err := c.Identity.SealPage(html, view.sealed, view.Status, view.Now)
	if err != nil {
		return err
	}
	r.writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.writer.Header().Set("Content-Disposition", `attachment; filename="clearwatch-`+view.ID+`.html"`)
	// This fails only when the browser is gone.
	_, _ = r.writer.Write(signed)
	return nil
}

func (r pageRequest) redirectToVerdict(sealed json.RawMessage) error {
	decoded, err := reconcile.Decoded(sealed)
	if err != nil {
		return err
	}
	r.redirect(pathOf(decoded.ID))
	return nil
}
