package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/proof"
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
	a.addJSONFlag(cmd)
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
		isNamedAsPage := len(args) > 0 && pageName.MatchString(args[0])
		if failure == nil && isNamedAsPage && doc.Kind != proof.Page {
			failure = errNotReport
		}
		encoded, err := json.Marshal(proof.NewReport(doc, failure, time.Now()))
		if err != nil {
			return err
		}
		_, err = show(a, cmd, encoded, func(w io.Writer, report proof.Report) { printReport(w, report, *did != "") })
		if err == nil && failure != nil {
			return exitFailed
		}
		return err
	}
	return cmd
}

func printReport(w io.Writer, report proof.Report, isSignerPinned bool) {
	if !report.Valid {
		fmt.Fprintf(w, "%s: %s\n", paint(w, "NOT VALID"), report.Reason)
		return
	}
	fmt.Fprintf(w, "%s %s, signed at %s by %s\n", paint(w, "Valid"), report.Kind, report.SignedAt.Format(time.RFC3339), report.DID)
	if report.Expired != nil {
		fmt.Fprintf(w, "Verdict %s says %s.\n", report.VerdictID, paint(w, report.Decision))
		if *report.Expired {
			fmt.Fprintln(w, "It has expired, and authorises nothing now.")
		}
	}
	if report.State != "" {
		fmt.Fprintf(w, "When the report was made, at %s, its state was: %s.\n", report.StateAt.Format(time.RFC3339), report.State)
	}
	if report.ReplacedWith != "" {
		fmt.Fprintf(w, "A later verdict had taken its place, and that says %s.\n", paint(w, report.ReplacedWith))
	}
	if !isSignerPinned {
		fmt.Fprintln(w, "Anyone can make a key: pass --did to insist on your guard's, which clearwatch status shows.")
	}
}
