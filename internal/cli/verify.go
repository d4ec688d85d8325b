package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

const maxDocument = 32 << 20

// A browser shows a file of such a name as a page, even if it is JSON. A genuine
// verdict can hold any HTML, in its note or beside its signature.
var (
	pageName     = regexp.MustCompile(`(?i)\.[sx]?html?$`)
	errNotReport = errors.New("the file is named as a page but is not a report, so what a browser shows of it is not signed")
)

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Check the signature on a verdict, its report, an alert, a tool result or a bare proof, offline",
		Long: `Check the signature on a verdict, its report, an alert, a tool result or a bare proof, offline.

Exit status: 0 valid, 1 not valid, 2 unusable input.`,
		Example: "  clearwatch verdicts ID --json | clearwatch verify --did did:key:z6Mk…",
		Args:    cobra.MaximumNArgs(1),
	}
	a.jsonFlag(cmd)
	did := cmd.Flags().String("did", "", "accept only this signer")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// An empty variable in a script must not quietly accept every signer.
		if _, err := proof.PublicKey(*did); cmd.Flags().Changed("did") && err != nil {
			return fmt.Errorf("--did: %w", err)
		}
		input, err := readInput(cmd, args, maxDocument)
		if err != nil {
			return err
		}
		doc, failure := proof.Open(input, proof.Expect{DID: *did})
		if errors.Is(failure, proof.ErrNoProof) {
			return failure
		}
		if failure == nil && doc.Kind != proof.Page && len(args) > 0 && pageName.MatchString(args[0]) {
			failure = errNotReport
		}
		report, err := json.Marshal(proof.NewReport(doc, failure, time.Now()))
		if err != nil {
			return err
		}
		_, err = show(a, cmd, report, func(w io.Writer, r proof.Report) { printReport(w, r, *did != "") })
		if err == nil && failure != nil {
			return exitFailed
		}
		return err
	}
	return cmd
}

func printReport(w io.Writer, r proof.Report, pinned bool) {
	if !r.Valid {
		fmt.Fprintf(w, "%s: %s\n", paint(w, "NOT VALID"), r.Reason)
		return
	}
	fmt.Fprintf(w, "%s %s, signed at %s by %s\n", paint(w, "Valid"), r.Kind, r.SignedAt.Format(time.RFC3339), r.DID)
	if r.Expired != nil {
		fmt.Fprintf(w, "Verdict %s says %s.\n", r.VerdictID, paint(w, r.Decision))
		if *r.Expired {
			fmt.Fprintln(w, "It has expired, and authorises nothing now.")
		}
	}
	if !pinned {
		fmt.Fprintln(w, "Anyone can make a key: pass --did to insist on your guard's, which clearwatch status shows.")
	}
}

func (a *app) auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Check every stored verdict's signature and link, and recompute the ledger",
		Long: `Check every stored verdict's signature and its link to the one before, and recompute
the ledger's totals from its records.

Exit status: 0 whole, 1 broken, 2 unusable set-up, or a store too damaged to open.`,
		Example: "  clearwatch audit --did did:key:z6Mk…",
		Args:    cobra.NoArgs,
	}
	a.jsonFlag(cmd)
	did := cmd.Flags().String("did", "", "the signer to expect (default: the home's own identity)")
	return a.withGuard(cmd, home.Operator, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		done := busy(cmd, "Checking "+sizeOfLog(cmd, client))
		answer, err := client.Get(cmd.Context(), "/v1/audit", url.Values{"did": {*did}})
		if done(); err != nil {
			return err
		}
		audit, err := show(a, cmd, answer, printAudit)
		if err == nil && !audit.Valid {
			return exitFailed
		}
		return err
	})
}

// sizeOfLog is only for show, so it minds no error: a broken log is for the audit to report.
func sizeOfLog(cmd *cobra.Command, client *api.Client) string {
	var newest verdict.Page[struct{ Seq int }]
	answer, _ := client.Get(cmd.Context(), "/v1/verdicts", url.Values{"limit": {"1"}})
	if json.Unmarshal(answer, &newest) != nil || len(newest.Items) == 0 {
		return "the log"
	}
	return count(newest.Items[0].Seq, "verdict")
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
}
