package console

import (
	"net/http"
	"net/url"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/reconcile"
)

// payloadField is the one field of the form for a pasted request.
const payloadField = "payload"

// preflightForms are the page's two forms: one for a transfer, and one for any request that is pasted.
type preflightForms struct {
	Transfer       form
	Payload        string
	PayloadProblem string
}

// showPreflight fills the forms with what was typed for the verdict that the parameter edit names, if that is remembered.
func (c *Console) showPreflight(r pageRequest) error {
	var typed url.Values
	if v, err := c.Service.Stored(r.URL.Query().Get("edit")); err == nil {
		typed, _ = r.session.typed.Get(v.Digest)
	}
	return c.showPreflightForms(r, typed, nil)
}

// submitPreflight leads to a dry run, or shows the forms again if what was typed cannot be used.
func (c *Console) submitPreflight(r pageRequest) error {
	sealed, err := c.preview(r)
	if err != nil {
		return c.showPreflightForms(r, r.PostForm, err)
	}
	v, err := reconcile.Decoded(sealed)
	if err != nil {
		return err
	}
	r.session.typed.Add(v.Digest, r.PostForm)
	r.redirect(pathOf(v.ID))
	return nil
}

func (c *Console) preview(r pageRequest) (json.RawMessage, error) {
	if r.PostForm.Has(payloadField) {
		return c.Service.Preview(r.Context(), request.Pasted([]byte(r.trimmedField(payloadField))))
	}
	input, err := c.Previewer.RequestFor(r.Context(), preflight.Form{
		Chain:     r.trimmedField("chainId"),
		Sender:    r.trimmedField("sender"),
		Recipient: r.trimmedField("recipient"),
		Asset:     r.trimmedField("asset"),
		Amount:    r.trimmedField("amount"),
	})
	if err != nil {
		return nil, err
	}
	return c.Service.Preview(r.Context(), input)
}

// showPreflightForms keeps what was typed, and shows the problem with it if there is one.
func (c *Console) showPreflightForms(r pageRequest, typed url.Values, problem error) error {
	view := page{name: preflightPage, Title: "Preflight", Section: preflightPage}
	if problem != nil {
		view.status = http.StatusBadRequest
	}
	forms := preflightForms{Payload: typed.Get(payloadField)}
	if problem != nil && typed.Has(payloadField) {
		forms.PayloadProblem = problem.Error()
		problem = nil
	}
	forms.Transfer = filledForm(typed, problem,
		field{Name: "chainId", Label: "Chain", Value: c.defaultChain(), Required: true, Options: c.chainOptions()},
		field{Name: "sender", Label: "From", Required: true, Hint: "0x…", Options: c.walletOptions(false)},
		field{Name: "recipient", Label: "To", Required: true, Hint: "0x…"},
		field{Name: "asset", Label: "Asset", Hint: "the coin; or USDC, or an address"},
		field{Name: "amount", Label: "Amount", Required: true, Hint: "in whole tokens, such as 1.5"})
	view.Content = forms
	return c.show(r, view)
}

// defaultChain returns a chain that the first wallet is on, since others may be there only for attestations.
func (c *Console) defaultChain() string {
	for _, party := range c.Service.Policy().Wallets {
		for _, network := range c.Service.Chains() {
			if !party.Safe && party.On(network.ID) {
				return network.Name
			}
		}
	}
	return ""
}

func (c *Console) previewAgain(r pageRequest) error {
	v, err := c.Service.Stored(r.PathValue("id"))
	if err != nil {
		return err
	}
	sealed, err := c.Service.PreviewAgain(r.Context(), v)
	if err != nil {
		return err
	}
	return r.redirectToVerdict(sealed)
}
