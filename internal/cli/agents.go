package cli

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/agents"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

func (a *app) agentsCommand() *cobra.Command {
	cmd := a.listAgentsCommand("agents", "Give each agent a name, a token and wallets of its own")
	cmd.Example = "  clearwatch agents add trader --wallet 0x…\n  clearwatch agents list"
	list := a.listAgentsCommand("list", "List the agents and their wallets")
	cmd.AddCommand(a.addAgentCommand(), list, a.rotateAgentCommand(), a.revokeAgentCommand())
	return cmd
}

func (a *app) listAgentsCommand(use, short string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, Example: "  clearwatch agents list --json"}
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		status, err := read[api.Status](cmd, conn, "/v1/status")
		if err != nil {
			return err
		}
		return fetch(a, cmd, conn, api.AgentsPath, nil, func(w io.Writer, list api.AgentList) {
			fmt.Fprintln(w, "NAME\tTOKEN\tWALLETS")
			for _, agent := range list.Items {
				fmt.Fprintf(w, "%s\t%s\t%s\n", agent.Name, tokenState(agent), walletsOf(agent, status.Wallets))
			}
		})
	})
}

func (a *app) addAgentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME --wallet WALLET...",
		Short: "Add an agent that may ask and read only for some wallets, and print its token",
		Long: `Add an agent that may ask and read only for some wallets, and print its token.

The token is printed once, alone on standard output. Only its hash is kept.
If the agent's key drives a Safe or a smart account, give it both wallets.`,
		Args:    cobra.ExactArgs(1),
		Example: "  clearwatch agents add trader --wallet 0x… --wallet savings > trader.token",
	}
	wallets := cmd.Flags().StringSlice("wallet", nil, "an address, or a wallet's name in the config; repeat it for several")
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		if len(*wallets) == 0 && args[0] != verdict.DefaultAgent {
			return fmt.Errorf("--wallet: it is missing; usage: %s", cmd.UseLine())
		}
		// These are read first, so that nothing can fail once there is a token to show.
		status, err := read[api.Status](cmd, conn, "/v1/status")
		if err != nil {
			return err
		}
		before, err := read[api.AgentList](cmd, conn, api.AgentsPath)
		if err != nil {
			return err
		}
		return post(a, cmd, conn, api.AgentsPath, api.NewAgent{Name: args[0], Wallets: *wallets}, func(w io.Writer, added agents.Issued) {
			fmt.Fprintln(w, added.Token)
			adviseOnNewAgent(cmd.ErrOrStderr(), added.Agent, before.Items, status.Wallets)
		})
	})
}

func adviseOnNewAgent(w io.Writer, added agents.Agent, others []agents.Agent, configured policy.Parties) {
	fmt.Fprintf(w, "The agent %s may ask and read for %s. Give it the token now: it is not shown again.\n",
		added.Name, walletsOf(added, configured))
	for _, wallet := range added.Wallets {
		if !configured.HasOnAnyChain(wallet) {
			fmt.Fprintf(w, "%s is not in the config, so it is not watched and has no limits of its own.\n", wallet)
		}
	}
	if slices.ContainsFunc(others, agents.Agent.HasAllWallets) {
		fmt.Fprintln(w, "agent.token is still good for all wallets. Once no agent needs it, run clearwatch agents revoke agent.")
	}
}

func (a *app) rotateAgentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rotate NAME",
		Short:   "End an agent's token at once, and print a new one",
		Args:    cobra.ExactArgs(1),
		Example: "  clearwatch agents rotate trader > trader.token",
	}
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		return post(a, cmd, conn, agentPath(args[0])+"/rotate", nil, func(w io.Writer, rotated agents.Issued) {
			fmt.Fprintln(w, rotated.Token)
		})
	})
}

func (a *app) revokeAgentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "revoke NAME",
		Short:   "End an agent's token at once",
		Args:    cobra.ExactArgs(1),
		Example: "  clearwatch agents revoke trader",
	}
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		return post(a, cmd, conn, agentPath(args[0])+"/revoke", nil, func(w io.Writer, revoked agents.Agent) {
			fmt.Fprintf(w, "The agent %s is revoked. What it was already allowed stays reserved until it is used or ends.\n", revoked.Name)
		})
	})
}

func agentPath(name string) string { return api.AgentsPath + "/" + url.PathEscape(name) }

// read returns the answer of a route that a command needs, and does not show.
func read[T any](cmd *cobra.Command, conn *client.Conn, path string) (value T, _ error) {
	answer, err := conn.Get(cmd.Context(), path, nil)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(answer, &value)
	return value, err
}

func tokenState(agent agents.Agent) string {
	switch {
	case agent.IsRevoked():
		return "revoked " + agent.RevokedAt.Format(time.RFC3339)
	case agent.IsDefault():
		return "in agent.token"
	case !agent.RotatedAt.IsZero():
		return "rotated " + agent.RotatedAt.Format(time.RFC3339)
	default:
		return "added " + agent.AddedAt.Format(time.RFC3339)
	}
}

func walletsOf(agent agents.Agent, configured policy.Parties) string {
	if len(agent.Wallets) == 0 {
		return "all wallets"
	}
	var names []string
	for _, wallet := range agent.Wallets {
		names = append(names, configured.Named(wallet))
	}
	return strings.Join(names, ", ")
}
