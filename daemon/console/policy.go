package console

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/daemon/settings"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/policy"
)

// policyView is the policy in force, and the forms that change it.
type policyView struct {
	*policy.Policy
	// Drift and Fix are set if the file differs from what is in force.
	Drift, Fix string
	// Done or Problem is the outcome of a change. A problem with what was typed is in its form instead.
	Done, Problem string

	TrustForm, BlockForm, LimitForm form
}

// WalletName names a wallet on whichever chain it is.
func (v policyView) WalletName(address common.Address) string {
	return cmp.Or(v.Wallets.NameOf(address), address.Hex())
}

func (c *Console) showPolicy(r pageRequest) error { return c.showPolicyAfter(r, "", nil) }

// changePolicy shows the page again with the outcome. Each change can safely be repeated, as a browser's reload does.
func (c *Console) changePolicy(r pageRequest) error {
	report, err := c.submitChange(r)
	if isBadInput(err) {
		return c.showPolicyAfter(r, "", err)
	}
	if err != nil {
		return err
	}
	// The forms are emptied for the next change.
	clear(r.PostForm)
	return c.showPolicyAfter(r, strings.Join(append(report.Changes, report.Words()), " "), nil)
}

func (c *Console) submitChange(r pageRequest) (settings.Report, error) {
	address := r.trimmedField("address")
	wallet := r.trimmedField("wallet")
	switch r.PostFormValue("change") {
	case "trust":
		trust := config.Trust{Address: address, Name: r.trimmedField("name"), Wallet: wallet, Chain: r.trimmedField("chain")}
		return c.Settings.Change(trust)
	case "distrust":
		return c.Settings.Change(config.Trust{Address: address, Wallet: wallet, Remove: true})
	case "block":
		return c.Settings.Change(config.Block{Address: address})
	case "unblock":
		return c.Settings.Change(config.Block{Address: address, Remove: true})
	case "limit":
		return c.Settings.Change(config.Limit{
			Wallet: wallet, Asset: r.trimmedField("asset"), Amount: r.trimmedField("amount"), Bound: r.trimmedField("bound"),
		})
	default:
		return c.Settings.Reload()
	}
}

func (c *Console) showPolicyAfter(r pageRequest, done string, problem error) error {
	content := policyView{Policy: c.Service.Policy(), Done: done}
	content.Drift, content.Fix = c.Settings.Drift().Problem()
	view := page{name: policyPage, Title: "Policy", Section: policyPage, Content: &content}
	if problem != nil {
		view.status = http.StatusBadRequest
		content.Problem = problem.Error()
	}
	// formOf gives what was typed, and its problem, to the form that was sent.
	formOf := func(change string, fields ...field) form {
		if r.PostFormValue("change") != change {
			return form{Fields: fields}
		}
		content.Problem = ""
		return filledForm(r.PostForm, problem, fields...)
	}
	content.TrustForm = formOf("trust",
		field{Name: "address", Label: "Address", Required: true},
		field{Name: "name", Label: "Name"},
		field{Name: "wallet", Label: "For the wallet", Options: c.walletOptions(true)},
		field{Name: "chain", Label: "On the chain", Options: c.chainOptions()})
	content.BlockForm = formOf("block", field{Name: "address", Label: "Address", Required: true})
	content.LimitForm = formOf("limit",
		field{Name: "wallet", Label: "Wallet", Required: true, Options: c.walletOptions(true)},
		field{Name: "asset", Label: "Asset", Required: true, Hint: "usd, native, a symbol or an address"},
		field{Name: "amount", Label: "Amount", Required: true, Hint: "in dollars or whole tokens"},
		field{Name: "bound", Label: "Bound", Required: true, Options: optionsOf(config.Bounds)})
	return c.show(r, view)
}
