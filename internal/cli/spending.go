package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/verdict"
)

func (a *app) spendingCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "spending",
		Short:   "Show what really left and arrived, in tokens and in dollars at the time",
		Args:    cobra.NoArgs,
		Example: "  clearwatch spending --since 7d\n  clearwatch spending --by counterparty --wallet trader\n  clearwatch spending --csv",
	}
	a.addTableFlags(cmd)
	flags := cmd.Flags()
	filters := map[string]*string{
		"wallet":  flags.String("wallet", "", "only this wallet's"),
		"agent":   flags.String("agent", "", "only what this agent asked for"),
		"chainId": flags.String("chain", "", "only on this chain"),
		"since":   flags.String("since", "", "from this time, day or how long ago (default: the last 30 days)"),
		"until":   flags.String("until", "", "before this time, day or how long ago"),
		"by":      flags.String("by", "", "any of day,wallet,agent,counterparty (default: wallet,agent; with --json or --csv, all)"),
	}
	return a.withGuard(cmd, home.Subscriber, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		query := queryOf(filters)
		if query.Get("by") == "" && !a.json && !a.csv {
			query.Set("by", "wallet,agent")
		}
		printText := func(w io.Writer, spending verdict.Spending) {
			printSpending(w, spending, strings.ToLower(query.Get("by")))
		}
		records := func(spending verdict.Spending) [][]string {
			// A table has no place for these, and must not pass for the whole story without them.
			printUnwatched(cmd.ErrOrStderr(), spending.Unwatched)
			return spendingRecords(spending)
		}
		return fetchTable(a, cmd, conn, "/v1/spending", query, printText, records)
	})
}

// printSpending has a column for each grouping that by names.
func printSpending(w io.Writer, spending verdict.Spending, by string) {
	period := "since " + timeCell(spending.Since)
	if !spending.Until.IsZero() {
		period += " and before " + timeCell(spending.Until)
	}
	if len(spending.Items) == 0 {
		fmt.Fprintf(w, "Nothing was seen to leave or arrive %s.\n", period)
	} else {
		isLeftOut := func(grouping verdict.Grouping) bool { return !strings.Contains(by, string(grouping)) }
		printSpendingRows(w, spending.Items, slices.DeleteFunc(slices.Clone(verdict.Groupings), isLeftOut))
		fmt.Fprintf(w, "\nIn all, %s: %s\n", period, spending.Total())
	}
	printUnwatched(w, spending.Unwatched)
}

func printSpendingRows(w io.Writer, rows []verdict.SpendingRow, groupings []verdict.Grouping) {
	for _, grouping := range groupings {
		fmt.Fprint(w, strings.ToUpper(string(grouping)), "\t")
	}
	fmt.Fprintln(w, "CHAIN\tASSET\tOUT\tFEES\tIN")
	for _, row := range rows {
		for _, grouping := range groupings {
			fmt.Fprint(w, cleanLine(cmp.Or(row.Label(grouping), "-")), "\t")
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", row.Chain, cleanLine(row.AssetLabel()),
			withDollars(row.Out, row.OutUSD), withDollars(row.Fees, row.FeesUSD), withDollars(row.In, row.InUSD))
	}
}

func withDollars(amount, dollars verdict.DecimalAmount) string {
	if amount == "0" || dollars == "" {
		return string(amount)
	}
	return fmt.Sprintf("%s (%s)", amount, dollars.InDollars())
}

func printUnwatched(w io.Writer, periods []verdict.Unwatched) {
	if len(periods) > 0 {
		fmt.Fprintln(w, "These periods were not watched, so what moved in them may be missing:")
	}
	for _, period := range periods {
		name := cleanLine(cmp.Or(period.WalletName, period.Wallet.Hex()))
		fmt.Fprintf(w, "  %s to %s: %s on %s\n", timeCell(period.From), timeCell(period.To), name, period.Chain)
	}
}

func spendingRecords(spending verdict.Spending) [][]string {
	records := [][]string{{
		"day", "wallet", "walletName", "agent", "counterparty", "counterpartyName", "chainId", "chain", "asset", "unit",
		"out", "fees", "in", "outUsd", "feesUsd", "inUsd", "movements", "unpriced",
	}}
	for _, row := range spending.Items {
		records = append(records, []string{
			row.Day, addressCell(row.Wallet), row.WalletName, row.Agent, addressCell(row.Counterparty), row.CounterpartyName,
			numberCell(row.ChainID), row.Chain, row.Asset.ID(), row.Unit,
			string(row.Out), string(row.Fees), string(row.In), string(row.OutUSD), string(row.FeesUSD), string(row.InUSD),
			strconv.FormatInt(row.Movements, 10), strconv.FormatInt(row.Unpriced, 10),
		})
	}
	return records
}

func addressCell(address *common.Address) string {
	if address == nil {
		return ""
	}
	return address.Hex()
}
