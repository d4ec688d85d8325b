package cli

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/verdict"
)

func (a *app) verdictsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "verdicts [ID]",
		Short:   "List verdicts, newest first, or show one",
		Args:    cobra.MaximumNArgs(1),
		Example: "  clearwatch verdicts --decision reject --since 24h\n  clearwatch verdicts --wallet trader --state mined --since 7d",
	}
	a.addJSONFlag(cmd)
	flags := cmd.Flags()
	filters := withVerdictFilters(cmd, map[string]*string{
		"decision": flags.String("decision", "", "safe, review or reject"),
		"txHash":   flags.String("tx-hash", "", "only for this transaction, as it was signed, sent or mined"),
		"state":    flags.String("state", "", "only in this `state`, such as mined; with an ID and no value: show what has become of it"),
	})
	flags.Lookup("state").NoOptDefVal = bareState
	wait := flags.String("wait", "", "with an ID: seconds to wait for the operator, and then show the newest verdict on the request")
	return a.withGuard(cmd, home.Subscriber, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		state := filters["state"]
		// A flag whose value may be left out never takes the next word, so that of --state mined comes as an argument.
		if *state == bareState && len(args) == 1 && isStateLike(args[0]) {
			*state = args[0]
			args = nil
		}
		switch {
		case len(args) == 1 && *state == "":
			return a.showStored(cmd, conn, args[0], *wait)
		case len(args) == 1:
			query := url.Values{"state": {*state}, "wait": {*wait}}
			return fetch(a, cmd, conn, "/v1/verdicts/"+url.PathEscape(args[0]), query, printProgress)
		case *wait != "" || *state == bareState:
			return errors.New("--wait or --state needs a verdict's ID; as a filter, --state takes a state such as mined")
		default:
			return fetch(a, cmd, conn, "/v1/verdicts", queryOf(filters), printVerdicts)
		}
	})
}

// bareState is the value of a --state that is given none.
const bareState = "true"

// isStateLike reports whether a word has only letters, and some that no id has.
var isStateLike = regexp.MustCompile(`(?i)^[a-z]*[g-z][a-z]*$`).MatchString

// withVerdictFilters adds the flags that every list of verdicts takes to a command's filters.
func withVerdictFilters(cmd *cobra.Command, filters map[string]*string) map[string]*string {
	flags := cmd.Flags()
	filters["wallet"] = flags.String("wallet", "", "only this wallet's, by its name or address")
	filters["agent"] = flags.String("agent", "", "only what this agent asked")
	filters["counterparty"] = flags.String("counterparty", "", "only with this payee, payer, spender or contract, by its name or address")
	filters["chainId"] = flags.String("chain", "", "only on this chain")
	filters["source"] = flags.String("source", "", "how the request came in, such as intent")
	filters["finding"] = flags.String("finding", "", "only with a finding of this code")
	return withPaging(cmd, filters)
}

// showStored tells a reader whether a verdict authorises now. Its JSON stays as it was signed.
func (a *app) showStored(cmd *cobra.Command, conn *client.Conn, id, wait string) error {
	sealed, err := conn.Get(cmd.Context(), "/v1/verdicts/"+url.PathEscape(id), url.Values{"wait": {wait}})
	if err != nil {
		return err
	}
	var shown struct{ ID string }
	if err := json.Unmarshal(sealed, &shown); err != nil {
		return err
	}
	answer, err := conn.Get(cmd.Context(), "/v1/verdicts/"+url.PathEscape(shown.ID), url.Values{"state": {"true"}})
	if err != nil {
		return err
	}
	var status verdict.Status
	if err := json.Unmarshal(answer, &status); err != nil {
		return err
	}
	_, err = show(a, cmd, sealed, func(w io.Writer, v verdict.Verdict) {
		v.Authorises = status.Authorises
		printVerdict(w, v)
		if v.ApprovesRetry() {
			printAuthorisation(w, status)
		}
		fmt.Fprintf(w, "State\t%s\n", status.Present)
	})
	return err
}

// withPaging adds the flags that every list takes to a command's filters.
func withPaging(cmd *cobra.Command, filters map[string]*string) map[string]*string {
	flags := cmd.Flags()
	filters["since"] = flags.String("since", "", "from this time, day or how long ago, as in 7d")
	filters["until"] = flags.String("until", "", "before this time, day or how long ago")
	filters["limit"] = flags.String("limit", "", "how many to a page (default 20)")
	filters["cursor"] = flags.String("cursor", "", "where the last page ended")
	return filters
}

func queryOf(filters map[string]*string) url.Values {
	query := url.Values{}
	for name, value := range filters {
		query.Set(name, *value)
	}
	return query
}
