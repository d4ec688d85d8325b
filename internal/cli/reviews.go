package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

func (a *app) reviewsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reviews",
		Short: "List the requests that wait for your decision",
		Long: `List the requests that wait for your decision, newest first.

Repeats of one request are one entry. An entry lapses once nobody has asked
about it or waited for it for 24 hours.`,
		Args:    cobra.NoArgs,
		Example: "  clearwatch reviews\n  clearwatch reviews --wallet trader",
	}
	a.addJSONFlag(cmd)
	filters := withVerdictFilters(cmd, map[string]*string{})
	return a.withGuard(cmd, home.Subscriber, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		return fetch(a, cmd, conn, api.ReviewsPath, queryOf(filters), printReviews)
	})
}

func printReviews(w io.Writer, list verdict.List[verdict.Verdict]) {
	if len(list.Items) == 0 {
		fmt.Fprintln(w, "No review waits.")
		return
	}
	for i, review := range list.Items {
		status := list.States[i]
		fmt.Fprintf(w, "%s  %s\n", verdict.ShortID(review.ID), review.Summary)
		fmt.Fprintf(w, "  Wallet\t%s on %s\n", walletOf(review, status), chain.Describe(review.ChainID))
		if review.Agent != "" {
			fmt.Fprintf(w, "  Agent\t%s\n", review.Agent)
		}
		var codes []string
		for _, finding := range review.Objections() {
			codes = append(codes, finding.Code)
		}
		fmt.Fprintf(w, "  Findings\t%s\n", strings.Join(codes, ", "))
		fmt.Fprintf(w, "  Asked\t%s\n\n", askingInWords(status.Queue))
	}
	if list.Next != "" {
		fmt.Fprintf(w, "For %d more, add --cursor %s\n", *list.Total-len(list.Items), list.Next)
	}
	fmt.Fprintln(w, "Read one with clearwatch verdicts ID, and then approve ID or deny ID.")
}

func askingInWords(entry *verdict.QueueEntry) string {
	words := entry.FirstAt.Format(time.RFC3339)
	if entry.Asked > 1 {
		words = fmt.Sprintf("%d times since %s", entry.Asked, words)
	}
	if entry.LastAt.Sub(entry.FirstAt) >= time.Minute {
		words += ", and last wanted at " + entry.LastAt.Format(time.RFC3339)
	}
	return words
}
