package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

func printVerdict(w io.Writer, shown verdict.Verdict) {
	fmt.Fprintf(w, "%s  %s\n", paint(w, strings.ToUpper(string(shown.Decision))), shown.Summary)
	for _, finding := range shown.Findings {
		fmt.Fprintf(w, "\n  %s (%s)\n  %s\n", finding.Code, paint(w, finding.Severity), finding.Message)
		printRemedy(w, finding.Remedy.Words())
	}
	fmt.Fprintln(w)
	printCalls(w, shown.Calls, "")
	printEffects(w, shown.Effects)
	for _, override := range shown.Evidence.Overrides {
		fmt.Fprintf(w, "Assumed\t%s\n", override)
	}
	for _, file := range shown.Evidence.Descriptors {
		if file.Attestation.Status != "" {
			fmt.Fprintf(w, "Descriptor\t%s: %s\n", file.ID, file.Attestation.Detail)
		}
	}
	printHashes(w, shown.Request, shown.Digest)
	if shown.Note != "" {
		fmt.Fprintf(w, "Agent's note\t%q\n", shown.Note)
	}
	wallet := "unknown"
	if shown.Wallet != nil {
		wallet = shown.Wallet.Hex()
	}
	if shown.Agent != "" {
		fmt.Fprintf(w, "Agent\t%s\n", cleanLine(shown.Agent))
	}
	fmt.Fprintf(w, "Wallet\t%s on %s", wallet, chain.Describe(shown.ChainID))
	if block := shown.Evidence.Block; block != nil {
		fmt.Fprintf(w, ", at block %d", block.Number)
	}
	fmt.Fprintf(w, "\nVerdict\t%s", shown.ID)
	switch {
	case shown.Authorises:
		fmt.Fprintf(w, ", good for one use until %s", shown.ExpiresAt.Format(time.RFC3339))
	case shown.DryRun:
		fmt.Fprint(w, ", a dry run that authorises nothing")
	case shown.ApprovesRetry():
		fmt.Fprintf(w, ", an approval of one retry that is no worse, until %s", shown.ExpiresAt.Format(time.RFC3339))
	case shown.Decision == verdict.Review && shown.WillRetry:
		fmt.Fprint(w, ", for the operator to approve or deny; an approval covers one retry that is no worse")
	case shown.Decision == verdict.Safe && shown.Source.CanAuthorise():
		fmt.Fprint(w, ", no longer usable")
	case shown.Decision == verdict.Review:
		fmt.Fprint(w, ", for the operator to approve or deny")
	}
	if shown.Supersedes != "" {
		fmt.Fprintf(w, "\nSupersedes\t%s", shown.Supersedes)
	}
	fmt.Fprintln(w)
}

// printRemedy prints what the operator can do about a finding or an alert, if there is anything.
func printRemedy(w io.Writer, words string) {
	if words != "" {
		fmt.Fprintf(w, "  %s\n", cleanLine(words))
	}
}

func printCalls(w io.Writer, calls []verdict.Call, indent string) {
	for _, call := range calls {
		fmt.Fprintf(w, "%sCall\t%s", indent, call.Intent)
		if call.Function != "" {
			name, _, _ := strings.Cut(call.Function, "(")
			fmt.Fprintf(w, ": %s", name)
			if call.Delegate {
				fmt.Fprint(w, ", by delegatecall")
			}
			if call.To != nil {
				fmt.Fprintf(w, " at %s", call.To)
			}
			fmt.Fprintf(w, " (trust: %s)", call.Trust)
		}
		fmt.Fprintln(w)
		for _, field := range call.Fields {
			fmt.Fprintf(w, "%s  %s\t%s\n", indent, field.Label, field.Value)
		}
		printCalls(w, call.Calls, indent+"  ")
	}
}

func printEffects(w io.Writer, effects verdict.Effects) {
	printChanges(w, effects.Changes, "")
	for _, other := range effects.Others {
		fmt.Fprintf(w, "For\t%s\n", other.Account)
		printChanges(w, other.Changes, "  ")
	}
	for _, control := range effects.Control {
		fmt.Fprintf(w, "Control\t%s\n", control.Describe(common.Address.Hex))
	}
	fee := effects.Fee
	if fee == nil {
		return
	}
	if fee.Paymaster != nil {
		fmt.Fprintf(w, "Fee\tabout %s, paid by %s\n", fee.Quantity(fee.Total), fee.Paymaster)
	} else {
		fmt.Fprintf(w, "Fee\tabout %s\n", fee.Quantity(fee.Total))
	}
}

func printChanges(w io.Writer, changes verdict.Changes, indent string) {
	for _, change := range changes.Assets {
		direction := "Arrives"
		if change.Delta.Sign() < 0 {
			direction = "Leaves"
		}
		fmt.Fprintf(w, "%s%s\t%s\n", indent, direction, change.Quantity(change.Delta.Abs()))
	}
	for _, approval := range changes.Approvals {
		fmt.Fprintf(w, "%sApproval\t%s\n", indent, approval.DescribeFor(approval.Spender.Hex()))
	}
}

func printVerdicts(w io.Writer, page verdict.List[verdict.Verdict]) {
	if len(page.Items) == 0 {
		fmt.Fprintln(w, "No verdicts.")
		return
	}
	fmt.Fprintf(w, "ID\tTIME\tCHAIN\tWALLET\tAGENT\t%s\tSTATE\tSUMMARY\n", paint(w, "DECISION"))
	for i, shown := range page.Items {
		// A daemon of an earlier release, reached with --url, sends no states.
		var status verdict.Status
		if i < len(page.States) {
			status = page.States[i]
		}
		fmt.Fprintf(w, "%s\t%s\t%d\t%s\t%s\t%s\t%s\t%s\n", verdict.ShortID(shown.ID), shown.CreatedAt.Format(time.RFC3339), shown.ChainID,
			walletOf(shown, status), cmp.Or(shown.Agent, "-"), paint(w, shown.Decision), status.Present, shown.Summary)
	}
	if page.Next != "" {
		fmt.Fprintf(w, "\nFor older ones, add --cursor %s\n", page.Next)
	}
}

// walletOf returns the name of a listed verdict's wallet, or else its address.
func walletOf(shown verdict.Verdict, status verdict.Status) string {
	if shown.Wallet == nil {
		return "unknown"
	}
	return cmp.Or(status.WalletName, shown.Wallet.Hex())
}

func printProgress(w io.Writer, status verdict.Status) {
	fmt.Fprintf(w, "State\t%s\n", cmp.Or(string(status.Present), string(status.State)))
	if status.Queue != nil {
		fmt.Fprintf(w, "Asked\t%s\n", askingInWords(status.Queue))
	}
	if status.TxHash != nil {
		fmt.Fprintf(w, "Transaction\t%s\n", status.TxHash)
	}
	if status.Block != nil {
		fmt.Fprintf(w, "Block\t%d\n", status.Block.Number)
	}
	if status.Failed {
		fmt.Fprintln(w, "Outcome\tit failed")
	}
	if status.ReplacedBy != nil {
		fmt.Fprintf(w, "Replaced by\t%s\n", status.ReplacedBy)
	}
	printAuthorisation(w, status)
	if status.Reserved {
		fmt.Fprintln(w, "Budget\tstill reserved, since the request may have been signed")
		fmt.Fprintf(w, "\nIf you know that it was not, free it with clearwatch revoke %s --unsigned\n", verdict.ShortID(status.VerdictID))
	}
}

func printAuthorisation(w io.Writer, status verdict.Status) {
	switch {
	case status.Authorisation == "approved":
		fmt.Fprintln(w, "Authorisation\tgood for one retry, which has not come yet")
	case status.Authorises:
		fmt.Fprintln(w, "Authorisation\tgood for one use")
	case status.Authorisation == verdict.Paused:
		fmt.Fprintln(w, "Authorisation\tended by a pause")
	case status.Authorisation == "authorised":
		fmt.Fprintln(w, "Authorisation\tno longer usable")
	case status.Authorisation != "":
		fmt.Fprintf(w, "Authorisation\t%s, so no longer usable\n", status.Authorisation)
	}
}
