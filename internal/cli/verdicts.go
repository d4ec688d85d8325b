package cli

import (
	"errors"
	"io"
	"net/url"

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
		Example: "  clearwatch verdicts --decision reject --since 24h",
	}
	a.addJSONFlag(cmd)
	flags := cmd.Flags()
	filters := withPaging(cmd, map[string]*string{
		"wallet":   flags.String("wallet", "", "only this wallet's"),
		"chainId":  flags.String("chain", "", "only on this chain"),
		"decision": flags.String("decision", "", "safe, review or reject"),
		"source":   flags.String("source", "", "how the request came in, such as intent"),
		"finding":  flags.String("finding", "", "only with a finding of this code"),
		"txHash":   flags.String("tx-hash", "", "only for this signed transaction"),
	})
	wait := flags.String("wait", "", "with an ID: seconds to wait for the operator, and then show the newest verdict on the request")
	state := flags.Bool("state", false, "with an ID: show what has become of its transaction")
	return a.withGuard(cmd, home.Subscriber, func(cmd *cobra.Command, conn *client.Conn, args []string) error {
		if len(args) == 1 && *state {
			query := url.Values{"state": {"true"}, "wait": {*wait}}
			return fetch(a, cmd, conn, "/v1/verdicts/"+url.PathEscape(args[0]), query, printProgress)
		}
		if len(args) == 1 {
			return a.showStored(cmd, conn, args[0], *wait)
		}
		if *wait != "" || *state {
			return errors.New("--wait or --state needs a verdict's ID")
		}
		return fetch(a, cmd, conn, "/v1/verdicts", queryOf(filters), printVerdicts)
	})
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
	})
	return err
}

// withPaging adds the flags that every list takes to a command's filters.
func withPaging(cmd *cobra.Command, filters map[string]*string) map[string]*string {
	flags := cmd.Flags()
	filters["since"] = flags.String("since", "", "from this time, day or how long ago")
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
