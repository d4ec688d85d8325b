package console

import (
	"errors"
	"html/template"
	"net/url"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/pipeline/reconcile"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

func (c *Console) pageOf(view verdictView) page {
	current := c.Service.Policy()
	if view.Wallet != nil {
		current = current.For(view.ChainID, *view.Wallet)
	}
	addresses := c.newAddressBook(current)
	for _, finding := range view.Findings {
		addresses.addAddressesIn(finding.Message)
	}
	return page{
		name:      verdictPage,
		Title:     string(view.Decision) + ": " + verdict.Clean(view.Summary, 60),
		Section:   verdictsPage,
		Content:   view,
		addresses: addresses,
	}
}

func (c *Console) showVerdict(r pageRequest) error {
	view, err := c.verdictViewWithState(r.PathValue("id"))
	if err != nil {
		return err
	}
	return c.show(r, c.pageOf(view))
}

// sendReport gives the page as one file, signed as a whole, so that its words cannot be changed around a valid verdict.
func (c *Console) sendReport(r pageRequest) error {
	view, err := c.verdictViewOf(r.PathValue("id"))
	if err != nil {
		return err
	}
	style, err := files.ReadFile("static/console.css")
	if err != nil {
		return err
	}
	report := c.pageOf(view)
	// The style sheet is our own file, so it needs no escaping.
	report.Style = template.CSS(style)
	html, err := c.render(report)
	if err != nil {
		return err
	}
	signed, err := c.Identity.SealPage(html, view.sealed, time.Now())
	if err != nil {
		return err
	}
	r.writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.writer.Header().Set("Content-Disposition", `attachment; filename="clearwatch-`+view.ID+`.html"`)
	// This fails only when the browser is gone.
	_, _ = r.writer.Write(signed)
	return nil
}

func (c *Console) settle(r pageRequest, approve bool) error {
	return r.showSettled(c.Service.Settle(r.Context(), r.PathValue("id"), approve))
}

func (c *Console) approveAndRemember(r pageRequest) error {
	return r.showSettled(c.Settings.ApproveAndRemember(r.Context(), r.PathValue("id")))
}

func (r pageRequest) showSettled(sealed json.RawMessage, err error) error {
	if errors.Is(err, store.ErrSettled) {
		// A second click, or someone else, has settled it already. Its own page says how.
		r.redirect("/verdicts/" + url.PathEscape(r.PathValue("id")))
		return nil
	}
	if err != nil {
		return err
	}
	return r.redirectToVerdict(sealed)
}

func (r pageRequest) redirectToVerdict(sealed json.RawMessage) error {
	decoded, err := reconcile.Decoded(sealed)
	if err != nil {
		return err
	}
	r.redirect("/verdicts/" + decoded.ID)
	return nil
}
