package cli

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/verdict"
)

func (a *app) budgetsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "budgets",
		Short:   "Show what is spent, reserved and left of each budget",
		Args:    cobra.NoArgs,
		Example: "  clearwatch budgets --wallet trader",
	}
	a.addTableFlags(cmd)
	filters := map[string]*string{"wallet": cmd.Flags().String("wallet", "", "only this wallet's")}
	return a.withGuard(cmd, home.Subscriber, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		return fetchTable(a, cmd, conn, "/v1/budgets", queryOf(filters), printBudgets, budgetRecords)
	})
}

func printBudgets(w io.Writer, budgets verdict.Budgets) {
	if len(budgets.Items) == 0 {
		fmt.Fprintln(w, "No wallet is configured.")
		return
	}
	fmt.Fprintln(w, "WALLET\tCHAIN\tBUDGET\tLIMIT\tSPENT\tRESERVED\tLEFT\tFREES FROM\tNOTES")
	for _, budget := range budgets.Items {
		name := budget.Unit + " a " + string(budget.Period)
		if budget.Kind == verdict.FeeLimit {
			name += " in fees"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			cleanLine(cmp.Or(budget.WalletName, budget.Wallet.Hex())), cmp.Or(budget.Chain, "all"), cleanLine(name),
			budget.Limit, budget.Spent, budget.Reserved, budget.Left,
			cmp.Or(timeCell(budget.FreesAt), "-"), strings.Join(budget.Notes(), "; "))
	}
}

func budgetRecords(budgets verdict.Budgets) [][]string {
	records := [][]string{{
		"wallet", "walletName", "chainId", "chain", "asset", "unit", "kind", "period", "limit", "spent", "reserved", "left",
		"freesAt", "perRequest", "hardCap", "onlyNoted", "estimated",
	}}
	for _, b := range budgets.Items {
		records = append(records, []string{
			b.Wallet.Hex(), b.WalletName, numberCell(b.ChainID), b.Chain, b.Asset, b.Unit, string(b.Kind), string(b.Period),
			string(b.Limit), string(b.Spent), string(b.Reserved), string(b.Left),
			timeCell(b.FreesAt), string(b.PerRequest), string(b.HardCap), strconv.FormatBool(b.OnlyNoted), strconv.FormatBool(b.Estimated),
		})
	}
	return records
}
