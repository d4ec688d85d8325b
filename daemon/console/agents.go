package console

import (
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
}

func (c *Console) showAgents(r pageRequest) error { return c.showAgentsWith(r, nil) }

func (c *Console) showAgentsWith(r pageRequest, issued *agents.Issued) error {
	wallets, err := c.Service.Wallets(r.Context(), nil)
	if err != nil {
		return err
	}
	view := agentsView{Agents: c.Agents.List(), Wallets: wallets, Issued: issued}
	return c.show(r, page{name: agentsPage, Title: "Agents", Section: agentsPage, Content: view})
}

func (c *Console) addAgent(r pageRequest) error {
	others := strings.Fields(strings.ReplaceAll(r.PostFormValue("others"), ",", " "))
	wallets := slices.Concat(r.PostForm["wallet"], others)
	added, err := c.Agents.Add(strings.TrimSpace(r.PostFormValue("name")), wallets, c.Service.Policy().Wallets)
	if err != nil {
		return err
	}
	return c.showAgentsWith(r, &added)
}

func (c *Console) rotateAgent(r pageRequest) error {
	rotated, err := c.Agents.Rotate(r.PathValue("name"))
	if err != nil {
		return err
	}
	return c.showAgentsWith(r, &rotated)
}

func (c *Console) revokeAgent(r pageRequest) error {
	if _, err := c.Agents.Revoke(r.PathValue("name")); err != nil {
		return err
	}
	r.redirect("/agents")
	return nil
}
