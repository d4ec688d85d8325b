package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/clearwatch/clearwatch/internal/preflight"
	"github.com/clearwatch/clearwatch/internal/request"
)

// preflight shows the two forms, and keeps what was typed if it cannot be used.
func (c *Console) preflight(v visit) error {
	typed := func(name string) string { return strings.TrimSpace(v.PostFormValue(name)) }
	form := preflight.Form{Chain: typed("chainId"), Sender: typed("sender"), Recipient: typed("recipient"), Asset: typed("asset"), Amount: typed("amount")}
	content := struct {
		Transfer         []field
		Payload, Problem string
		DryRun           bool
	}{Payload: typed("payload"), DryRun: v.PostForm.Has("dryRun"), Transfer: []field{
		{Name: "chainId", Label: "Chain", Value: cmp.Or(form.Chain, c.usualChain()), Required: true, Options: c.chainOptions()},
		{Name: "sender", Label: "From", Value: form.Sender, Required: true, Hint: "0x…", Options: c.walletOptions(false)},
		{Name: "recipient", Label: "To", Value: form.Recipient, Required: true, Hint: "0x…"},
		{Name: "asset", Label: "Asset", Value: form.Asset, Hint: "the coin; or USDC, or an address"},
		{Name: "amount", Label: "Amount, in whole tokens", Value: form.Amount, Required: true, Hint: "1.5"},
	}}
	p := page{template: "preflight", Title: "Preflight", Section: "preflight"}
	if v.Method == http.MethodPost {
		var (
			sealed json.RawMessage
			err    error
		)
		if v.PostForm.Has("payload") {
			sealed, err = c.checkPasted(v, content.Payload, content.DryRun)
		} else {
			sealed, err = c.checkTransfer(v, form)
		}
		if err == nil {
			return v.showVerdict(sealed)
		}
		content.Problem, p.status = err.Error(), http.StatusBadRequest
	}
	p.Content = content
	return c.show(v, p)
}

// usualChain is one that the first wallet is on, since others may be there only for attestations.
func (c *Console) usualChain() string {
	for _, party := range c.Service.Policy().Wallets {
		for _, network := range c.Service.Chains() {
			if !party.Safe && party.On(network.ID) {
				return network.Name
			}
		}
	}
	return ""
}

func (c *Console) checkTransfer(v visit, form preflight.Form) (json.RawMessage, error) {
	result, err := c.Previewer.Preview(v.Context(), form)
	if result.Verdict == nil {
		return nil, cmp.Or(err, errors.New(strings.Join(result.Warnings, " ")))
	}
	return result.Verdict, nil
}

func (c *Console) checkPasted(v visit, pasted string, dryRun bool) (json.RawMessage, error) {
	if dryRun {
		return c.Service.Preview(v.Context(), request.Pasted([]byte(pasted)))
	}
	return c.Service.Check(v.Context(), request.Pasted([]byte(pasted)))
}
