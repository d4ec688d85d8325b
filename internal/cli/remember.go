package cli

import (
	"fmt"
	"net/url"
	"strings"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/settings"
)

// approveAndRemember shows the trust before it is added. On a terminal it also asks.
func approveAndRemember(cmd *cobra.Command, conn *client.Conn, id string) (json.RawMessage, error) {
	path := "/v1/verdicts/" + url.PathEscape(id) + "/remember"
	plan, err := read[settings.Plan](cmd, conn, path)
	if err != nil {
		return nil, err
	}
	w := cmd.ErrOrStderr()
	fmt.Fprintln(w, "If the approval passes, the config gets this:")
	for _, change := range plan.Changes {
		fmt.Fprintln(w, " ", change)
	}
	if len(plan.Changes) == 0 {
		fmt.Fprintln(w, "  Nothing, since it has that trust already.")
	}
	if len(plan.Remaining) > 0 {
		fmt.Fprintf(w, "No trust answers %s, which would stop the request again.\n", strings.Join(plan.Remaining, ", "))
	}
	if isTerminal(cmd.InOrStdin()) && !newPrompter(cmd).confirm("Approve, and add it?") {
		return nil, exitInterrupted
	}
	return conn.Post(cmd.Context(), path, nil)
}
