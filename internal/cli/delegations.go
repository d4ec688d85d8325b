package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/policy"
)

const delegationsPath = "/v1/delegations"

func (a *app) delegationsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delegations",
		Short:   "List what agents ask to be allowed, and what you have granted",
		Args:    cobra.NoArgs,
		Example: "  clearwatch delegations\n  clearwatch delegations grant ID",
	}
	cmd.AddCommand(a.grantCommand(), a.unwatchCommand(),
		decisionCommand(a, "deny", "Deny a request", printRequest),
		decisionCommand(a, "revoke", "End a grant, and all that its holder has passed on", printGrant))
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		return fetch(a, cmd, conn, delegationsPath, nil, printBook)
	})
}

func (a *app) grantCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "grant {ID | DID SCOPE...}",
		Short: "Consent to a request, or give scopes to an agent's key",
		Args:  cobra.MinimumNArgs(1),
		Long: `Consent to a request, or give scopes to an agent's key.

An agent with a key gets a credential for the whole scope. One with no key may
make the very call that it asked for. Read that first, with clearwatch delegations.`,
		Example: "  clearwatch delegations grant did:key:z6Mk... watch:add watch:remove --for 720h",
	}
	lifetime := cmd.Flags().Duration("for", authority.DefaultLifetime, "how long the grant lasts")
	anyArguments := cmd.Flags().Bool("any-arguments", false,
		"give the whole scope to a client with no key, and so to all who have the agent's token")
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		if *lifetime < time.Second || *lifetime > authority.MaxLifetime {
			return errors.New("--for must be from 1s to 8760h")
		}
		consent := api.Consent{
			Consent: authority.Consent{Scopes: args[1:], AnyArguments: *anyArguments},
			Seconds: uint32(lifetime.Seconds()),
		}
		if strings.HasPrefix(args[0], "did:") {
			consent.Holder = args[0]
		} else {
			consent.Request = args[0]
		}
		return post(a, cmd, conn, delegationsPath, consent, func(w io.Writer, grant authority.Grant) {
			printGrant(w, grant)
			if grant.Credential != nil {
				fmt.Fprintf(w, "\n%s\n", grant.Credential)
			}
		})
	})
}

// decisionCommand makes a command that posts an action on the request or grant with a given id.
func decisionCommand[T any](a *app, action, short string, printText func(io.Writer, T)) *cobra.Command {
	cmd := &cobra.Command{
		Use:     action + " ID",
		Short:   short,
		Args:    cobra.ExactArgs(1),
		Example: "  clearwatch delegations " + action + " ID",
	}
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		return post(a, cmd, conn, delegationsPath+"/"+url.PathEscape(args[0])+"/"+action, nil, printText)
	})
}

func (a *app) unwatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unwatch ADDRESS",
		Short:   "Stop watching an address that an agent added",
		Args:    cobra.ExactArgs(1),
		Example: "  clearwatch delegations unwatch 0x… --chain base",
	}
	chain := cmd.Flags().String("chain", "", "its chain, unless only one is configured")
	a.addJSONFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		conn.Header = http.Header{guard.ChainHeader: {*chain}}
		body := map[string]string{"address": args[0]}
		return post(a, cmd, conn, delegationsPath+"/unwatch", body, func(w io.Writer, party policy.Party) {
			fmt.Fprintf(w, "%s is not watched on chain %d.\n", party.Address, party.Chains[0])
		})
	})
}
