package cli

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

func (a *app) auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Check every stored verdict's signature and link, and recompute the ledger",
		Long: `Check every stored verdict's signature and its link to the one before, and recompute
the ledger's totals from its records. A signed checkpoint must vouch for each verdict
that retention has dropped.

Exit status: 0 whole, 1 broken, 2 unusable set-up, or a store too damaged to open.`,
		Example: "  clearwatch audit --did did:key:z6Mk…",
		Args:    cobra.NoArgs,
	}
	a.addJSONFlag(cmd)
	did := cmd.Flags().String("did", "", "the signer to expect (default: the home's own identity)")
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		stopSpinner := startSpinner(cmd, "Checking "+sizeOfLog(cmd, conn))
		answer, err := fetchAudit(cmd.Context(), conn, *did)
		stopSpinner()
		if err != nil {
			return err
		}
		audit, err := show(a, cmd, answer, printAudit)
		if err == nil && !audit.Valid {
			return exitFailed
		}
		return err
	})
}

// fetchAudit has no timeout, because an audit takes longer as the log grows.
func fetchAudit(ctx context.Context, conn *client.Conn, did string) ([]byte, error) {
	answer, err := conn.Stream(ctx, "/v1/audit", url.Values{"did": {did}})
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer)
}

// sizeOfLog only words the spinner's text, so it ignores errors: a broken log is for the audit to report.
func sizeOfLog(cmd *cobra.Command, conn *client.Conn) string {
	var newest verdict.Page[struct{ Seq int }]
	answer, _ := conn.Get(cmd.Context(), "/v1/verdicts", url.Values{"limit": {"1"}})
	if json.Unmarshal(answer, &newest) != nil || len(newest.Items) == 0 {
		return "the log"
	}
	return plural(newest.Items[0].Seq, "verdict")
}

func printAudit(w io.Writer, audit store.Audit) {
	if !audit.Valid {
		fmt.Fprintf(w, "%s: %s\nVerdicts that hold before it: %d\n", paint(w, "BROKEN"), audit.Problem, audit.Verdicts)
		return
	}
	fmt.Fprintf(w, "The log is %s.\nVerdicts\t%d\nSigner\t%s\n", paint(w, "whole"), audit.Verdicts, audit.Signer)
	if audit.Head != "" {
		fmt.Fprintf(w, "Head\t%s\n", audit.Head)
	}
	if dropped := audit.Dropped; dropped != (store.Dropped{}) {
		fmt.Fprintf(w, "Dropped\t%s and %s, from %s to %s, under signed checkpoints\n",
			plural(int(dropped.DryRuns), "dry run"), plural(int(dropped.Others), "other verdict"),
			dropped.From.Format(time.DateOnly), dropped.Until.Format(time.DateOnly))
	}
}
