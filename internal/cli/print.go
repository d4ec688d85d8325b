package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/verdict"
)

// fetch reads a route, and shows the answer.
func fetch[T any](a *app, cmd *cobra.Command, client *api.Client, path string, query url.Values, forPeople func(io.Writer, T)) (value T, _ error) {
	answer, err := client.Get(cmd.Context(), path, query)
	if err != nil {
		return value, err
	}
	return show(a, cmd, answer, forPeople)
}

// show prints an answer for people, with tabs lined up, or with --json as it
// came, so that a verdict still verifies.
func show[T any](a *app, cmd *cobra.Command, answer json.RawMessage, forPeople func(io.Writer, T)) (value T, _ error) {
	if err := json.Unmarshal(answer, &value); err != nil {
		return value, fmt.Errorf("read the guard's answer: %w", err)
	}
	if !a.json {
		w := newSheet(cmd.OutOrStdout())
		forPeople(w, value)
		return value, w.Flush()
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, bytes.TrimSpace(answer), "", "  "); err != nil {
		return value, err
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), indented.String())
	return value, err
}

func printVerdict(w io.Writer, v verdict.Verdict) {
	fmt.Fprintf(w, "%s  %s\n", paint(w, strings.ToUpper(string(v.Decision))), v.Summary)
	for _, f := range v.Findings {
		fmt.Fprintf(w, "\n  %s (%s)\n  %s\n", f.Code, paint(w, f.Severity), f.Message)
	}
	fmt.Fprintln(w)
	printCalls(w, v.Calls, "")
	printEffects(w, v.Effects)
	for _, override := range v.Evidence.Overrides {
		fmt.Fprintf(w, "Assumed\t%s\n", override)
	}
	for _, file := range v.Evidence.Descriptors {
		if file.Attestation.Status != "" {
			fmt.Fprintf(w, "Descriptor\t%s: %s\n", file.ID, file.Attestation.Detail)
		}
	}
	printHashes(w, v.Request, v.Digest)
	if v.Note != "" {
		fmt.Fprintf(w, "Agent's note\t%q\n", v.Note)
	}
	wallet := "unknown"
	if v.Wallet != nil {
		wallet = v.Wallet.Hex()
	}
	fmt.Fprintf(w, "Wallet\t%s on chain %d", wallet, v.ChainID)
	if block := v.Evidence.Block; block != nil {
		fmt.Fprintf(w, ", at block %d", block.Number)
	}
	fmt.Fprintf(w, "\nVerdict\t%s", v.ID)
	switch {
	case v.Authorises:
		fmt.Fprintf(w, ", good for one use until %s", v.ExpiresAt.Format(time.RFC3339))
	case v.DryRun:
		fmt.Fprint(w, ", a dry run that authorises nothing")
	case v.Decision == verdict.Safe && v.Source.Asks():
		fmt.Fprint(w, ", no longer usable")
	case v.Decision == verdict.Review:
		fmt.Fprint(w, ", for the operator to approve or deny")
	}
	if v.Supersedes != "" {
		fmt.Fprintf(w, "\nSupersedes\t%s", v.Supersedes)
	}
	fmt.Fprintln(w)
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
	if fee := effects.Fee; fee != nil && fee.Paymaster != nil {
		fmt.Fprintf(w, "Fee\tabout %s, paid by %s\n", fee.Quantity(fee.Total), fee.Paymaster)
	} else if fee != nil {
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
		fmt.Fprintf(w, "%sApproval\t%s can take %s\n", indent, approval.Spender, approval.Reach())
	}
}

func printVerdicts(w io.Writer, page verdict.Page[verdict.Verdict]) {
	if len(page.Items) == 0 {
		fmt.Fprintln(w, "No verdicts.")
		return
	}
	fmt.Fprintf(w, "ID\tTIME\tCHAIN\t%s\tSUMMARY\n", paint(w, "DECISION"))
	for _, v := range page.Items {
		fmt.Fprintf(w, "%s\t%s\t%d\t%s\t%s\n", v.ID, v.CreatedAt.Format(time.RFC3339), v.ChainID, paint(w, v.Decision), v.Summary)
	}
	if page.Next != "" {
		fmt.Fprintf(w, "\nFor older ones, add --cursor %s\n", page.Next)
	}
}

func printProgress(w io.Writer, p verdict.Status) {
	fmt.Fprintf(w, "State\t%s\n", p.State)
	if p.TxHash != nil {
		fmt.Fprintf(w, "Transaction\t%s\n", p.TxHash)
	}
	if p.Block != nil {
		fmt.Fprintf(w, "Block\t%d\n", p.Block.Number)
	}
	if p.Failed {
		fmt.Fprintln(w, "Outcome\tit failed")
	}
	if p.ReplacedBy != nil {
		fmt.Fprintf(w, "Replaced by\t%s\n", p.ReplacedBy)
	}
	switch {
	case p.Authorises:
		fmt.Fprintln(w, "Authorisation\tgood for one use")
	case p.Authorisation == "authorised":
		fmt.Fprintln(w, "Authorisation\tno longer usable")
	case p.Authorisation != "":
		fmt.Fprintf(w, "Authorisation\t%s, so no longer usable\n", p.Authorisation)
	}
}
