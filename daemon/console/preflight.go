package console

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/internal/request"
)

// preflightForms are the page's two forms: one for a transfer, and one for any request that is pasted.
type preflightForms struct {
	Transfer []field
	Payload  string
	DryRun   bool
	Problem  string
}

func (c *Console) showPreflight(r pageRequest) error {
	return c.showPreflightForms(r, nil)
}

// submitPreflight leads to the verdict, or shows the forms again if what was typed cannot be used.
func (c *Console) submitPreflight(r pageRequest) error {
	check := c.checkTransfer
	if r.PostForm.Has("payload") {
		check = c.checkPasted
	}
	sealed, err := check(r)
	if err != nil {
		return c.showPreflightForms(r, err)
	}
	return r.redirectToVerdict(sealed)
}

// showPreflightForms keeps what was typed, and shows the problem with it if there is one.
func (c *Console) showPreflightForms(r pageRequest, problem error) error {
	forms := preflightForms{
		Transfer: c.transferFields(r.transferForm()),
		Payload:  r.trimmedField("payload"),
		DryRun:   r.PostForm.Has("dryRun"),
	}
	view := page{name: preflightPage, Title: "Preflight", Section: preflightPage}
	if problem != nil {
		forms.Problem = problem.Error()
		view.status = http.StatusBadRequest
	}
	view.Content = forms
	return c.show(r, view)
}

func (r pageRequest) trimmedField(name string) string {
	return strings.TrimSpace(r.PostFormValue(name))
}

func (r pageRequest) transferForm() preflight.Form {
	return preflight.Form{
		Chain:     r.trimmedField("chainId"),
		Sender:    r.trimmedField("sender"),
		Recipient: r.trimmedField("recipient"),
		Asset:     r.trimmedField("asset"),
		Amount:    r.trimmedField("amount"),
	}
}

func (c *Console) transferFields(form preflight.Form) []field {
	return []field{
		{Name: "chainId", Label: "Chain", Value: cmp.Or(form.Chain, c.defaultChain()), Required: true, Options: c.chainOptions()},
		{Name: "sender", Label: "From", Value: form.Sender, Required: true, Hint: "0x…", Options: c.walletOptions(false)},
		{Name: "recipient", Label: "To", Value: form.Recipient, Required: true, Hint: "0x…"},
		{Name: "asset", Label: "Asset", Value: form.Asset, Hint: "the coin; or USDC, or an address"},
		{Name: "amount", Label: "Amount, in whole tokens", Value: form.Amount, Required: true, Hint: "1.5"},
	}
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

func (c *Console) checkTransfer(r pageRequest) (json.RawMessage, error) {
	result, err := c.Previewer.Preview(r.Context(), r.transferForm())
	if result.Verdict != nil {
		return result.Verdict, nil
	}
	if err != nil {
		return nil, err
	}
	return nil, errors.New(strings.Join(result.Warnings, " "))
}

func (c *Console) checkPasted(r pageRequest) (json.RawMessage, error) {
	input := request.Pasted([]byte(r.trimmedField("payload")))
	if r.PostForm.Has("dryRun") {
		return c.Service.Preview(r.Context(), input)
	}
	return c.Service.Check(r.Context(), input)
}
