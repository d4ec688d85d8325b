package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

const delegationsPath = "/v1/delegations"

func (a *app) delegationsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delegations", Short: "List what agents ask to be allowed, and what you have granted", Args: cobra.NoArgs,
		Example: "  clearwatch delegations\n  clearwatch delegations grant ID",
	}
	cmd.AddCommand(a.grantCommand(), a.unwatchCommand(),
		decisionCommand(a, "deny", "Deny a request", printRequest),
		decisionCommand(a, "revoke", "End a grant, and all that its holder has passed on", printGrant))
	a.jsonFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		_, err := fetch(a, cmd, client, delegationsPath, nil, printBook)
		return err
	})
}

func (a *app) grantCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "grant {ID | DID SCOPE...}", Short: "Consent to a request, or give scopes to an agent's key", Args: cobra.MinimumNArgs(1),
		Long: `Consent to a request, or give scopes to an agent's key.

An agent with a key gets a credential for the whole scope. One with no key may
make the very call that it asked for. Read that first, with clearwatch delegations.`,
		Example: "  clearwatch delegations grant did:key:z6Mk... watch:add watch:remove --for 720h",
	}
	lifetime := cmd.Flags().Duration("for", authority.DefaultLifetime, "how long the grant lasts")
	anyArguments := cmd.Flags().Bool("any-arguments", false, "give the whole scope to a client with no key, and so to all who have the agent's token")
	a.jsonFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, client *api.Client, args []string) error {
		if *lifetime < time.Second || *lifetime > authority.MaxLifetime {
			return errors.New("--for must be from 1s to 8760h")
		}
		consent := api.Consent{Consent: authority.Consent{Scopes: args[1:], AnyArguments: *anyArguments}, Seconds: uint32(lifetime.Seconds())}
		if strings.HasPrefix(args[0], "did:") {
			consent.Holder = args[0]
		} else {
			consent.Request = args[0]
		}
		return decide(a, cmd, client, delegationsPath, consent, func(w io.Writer, g authority.Grant) {
			if printGrant(w, g); g.Credential != nil {
				fmt.Fprintf(w, "\n%s\n", g.Credential)
			}
		})
	})
}

func decisionCommand[T any](a *app, action, short string, forPeople func(io.Writer, T)) *cobra.Command {
	cmd := &cobra.Command{Use: action + " ID", Short: short, Args: cobra.ExactArgs(1), Example: "  clearwatch delegations " + action + " ID"}
	a.jsonFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, client *api.Client, args []string) error {
		return decide(a, cmd, client, delegationsPath+"/"+url.PathEscape(args[0])+"/"+action, nil, forPeople)
	})
}

func (a *app) unwatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "unwatch ADDRESS", Short: "Stop watching an address that an agent added", Args: cobra.ExactArgs(1),
		Example: "  clearwatch delegations unwatch 0x… --chain base",
	}
	chain := cmd.Flags().String("chain", "", "its chain, unless only one is configured")
	a.jsonFlag(cmd)
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, client *api.Client, args []string) error {
		client.Defaults.Chain = *chain
		return decide(a, cmd, client, delegationsPath+"/unwatch", map[string]string{"address": args[0]}, func(w io.Writer, p policy.Party) {
			fmt.Fprintf(w, "%s is not watched on chain %d.\n", p.Address, p.Chains[0])
		})
	})
}

func decide[T any](a *app, cmd *cobra.Command, client *api.Client, path string, value any, forPeople func(io.Writer, T)) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	answer, err := client.Post(cmd.Context(), path, body)
	if err == nil {
		_, err = show(a, cmd, answer, forPeople)
	}
	return err
}

func printBook(w io.Writer, b authority.Book) {
	if len(b.Requests)+len(b.Grants) == 0 {
		fmt.Fprintln(w, "No requests, and no grants.")
	}
	for _, r := range b.Requests {
		printRequest(w, r)
	}
	for _, g := range b.Grants {
		printGrant(w, g)
	}
}

func printRequest(w io.Writer, r authority.Request) {
	state := "waits until " + r.ExpiresAt.Format(time.RFC3339)
	if r.Denied {
		state = "is denied"
	}
	fmt.Fprintf(w, "Request %s %s\n  From\t%s\n  Scope\t%s\n  Call\t%s\n", r.ID, state, holderName(r.Holder), r.Scope, callText(r.Call))
}

func printGrant(w io.Writer, g authority.Grant) {
	state := "holds until " + g.ExpiresAt.Format(time.RFC3339)
	if g.Revoked {
		state = "is revoked"
	}
	fmt.Fprintf(w, "Grant %s %s\n  To\t%s\n  Scopes\t%s\n", g.ID, state, holderName(g.Holder), strings.Join(g.Scopes, ", "))
	if g.Only != nil {
		fmt.Fprintf(w, "  Only\t%s\n", callText(*g.Only))
	}
}

func holderName(did string) string {
	if did == "" {
		return "any client with the agent's token"
	}
	return did
}

// callText hides nothing of the arguments, and lets none of them steer the terminal.
func callText(c authority.Call) string {
	text := c.Tool + " " + string(escapeUnprintable([]byte(c.Arguments)))
	if c.Chain != 0 {
		text += fmt.Sprintf(", by default on chain %d", c.Chain)
	}
	return text
}

func printWatched(w io.Writer, watched policy.Parties) {
	for _, party := range watched {
		name := party.Name
		if name != "" {
			name = verdict.Quote(name)
		}
		fmt.Fprintf(w, "Watched\t%s on chain %d, added by an agent and not trusted\n", verdict.Named(name, party.Address), party.Chains[0])
	}
}
