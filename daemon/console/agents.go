package console

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/daemon/agents"
	"github.com/clearwatch/clearwatch/internal/policy"
)

const agentsPage pageName = "agents"

type agentsView struct {
	Agents []agents.Agent
	// Wallets has each configured address once, though the config may have it for several chains.
	Wallets policy.Parties
	// Issued is set only in the answer to the form that made its token.
	Issued *agents.Issued
	// Form and Chosen have what was typed and ticked for a new agent, if that could not be added.
	Form   form
	Chosen map[string]bool
}

func (c *Console) showAgents(r pageRequest) error { return c.showAgentsWith(r, nil, nil) }

func (c *Console) showAgentsWith(r pageRequest, issued *agents.Issued, problem error) error {
	wallets, err := c.Service.Wallets(r.Context(), nil)
	if err != nil {
		return err
	}
	content := agentsView{Agents: c.Agents.List(), Wallets: wallets, Issued: issued, Chosen: map[string]bool{}}
	view := page{name: agentsPage, Title: "Agents", Section: agentsPage, Content: &content}
	var typed url.Values
	if problem != nil {
		view.status = http.StatusBadRequest
		typed = r.PostForm
	}
	for _, wallet := range typed["chosen"] {
		content.Chosen[wallet] = true
	}
	content.Form = filledForm(typed, problem,
		field{Name: "name", Label: "Name", Required: true, Hint: "trader"},
		field{Name: "wallet", Label: "Other addresses", Hint: "0x…"})
	return c.show(r, view)
}

func (c *Console) addAgent(r pageRequest) error {
	others := strings.Fields(strings.ReplaceAll(r.PostFormValue("wallet"), ",", " "))
	wallets := slices.Concat(r.PostForm["chosen"], others)
	added, err := c.Agents.Add(strings.TrimSpace(r.PostFormValue("name")), wallets, c.Service.Policy().Wallets)
	if isBadInput(err) || errors.Is(err, agents.ErrExists) {
		return c.showAgentsWith(r, nil, err)
	}
	if err != nil {
		return err
	}
	return c.showAgentsWith(r, &added, nil)
}

func (c *Console) rotateAgent(r pageRequest) error {
	rotated, err := c.Agents.Rotate(r.PathValue("name"))
	if err != nil {
		return err
	}
	return c.showAgentsWith(r, &rotated, nil)
}

func (c *Console) revokeAgent(r pageRequest) error {
	if _, err := c.Agents.Revoke(r.PathValue("name")); err != nil {
		return err
	}
	r.redirect("/agents")
	return nil
}
