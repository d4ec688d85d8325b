package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/verdict"
)

func (a *app) allowancesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "allowances",
		Short: "List what others can take without asking, and how to revoke it",
		Long: `List every live allowance, operator and grant at Permit2, with what it puts at risk.

Older ones are found in the chain's logs, from the newest block backwards. What
was searched is kept, so running this again goes on from where it stopped.`,
		Args:    cobra.NoArgs,
		Example: "  clearwatch allowances --wallet trader\n  clearwatch allowances --search 10m --json",
	}
	a.addTableFlags(cmd)
	filters := map[string]*string{"wallet": cmd.Flags().String("wallet", "", "only this wallet's, by its name or address")}
	searchFor := cmd.Flags().Duration("search", time.Minute, "how long to go on searching older blocks")
	return a.withGuard(cmd, home.Subscriber, func(cmd *cobra.Command, conn *client.Conn, _ []string) error {
		answer, err := searchAllowances(cmd, conn, queryOf(filters), time.Now().Add(*searchFor))
		if err != nil {
			return err
		}
		records := func(list verdict.Allowances) [][]string {
			// A table has no place for these, and must not pass for the whole story without them.
			printSearches(cmd.ErrOrStderr(), list.Searches)
			return allowanceRecords(list)
		}
		return showTable(a, cmd, answer, printAllowances, records)
	})
}

// searchAllowances asks until no search can go further or the time is up, and returns the last answer.
func searchAllowances(cmd *cobra.Command, conn *client.Conn, query url.Values, deadline time.Time) (json.RawMessage, error) {
	for {
		answer, err := conn.Get(cmd.Context(), "/v1/allowances", query)
		if err != nil {
			return nil, err
		}
		var list verdict.Allowances
		if err := json.Unmarshal(answer, &list); err != nil {
			return nil, err
		}
		underWay := slices.DeleteFunc(list.Searches, func(search verdict.AllowanceSearch) bool { return !search.CanGoOn() })
		if len(underWay) == 0 || time.Now().After(deadline) {
			return answer, nil
		}
		for _, search := range underWay {
			fmt.Fprintf(cmd.ErrOrStderr(), "Searching %s\n", searchInWords(search))
		}
	}
}

func printAllowances(w io.Writer, list verdict.Allowances) {
	if len(list.Items) == 0 {
		fmt.Fprintln(w, "No live allowance was found.")
	}
	for _, item := range list.Items {
		fmt.Fprintf(w, "%s may take %s\n", cleanLine(verdict.Named(item.SpenderName, item.Spender)), cleanLine(item.Words()))
		fmt.Fprintf(w, "  From\t%s on %s\n", cleanLine(cmp.Or(item.WalletName, item.Wallet.Hex())), item.Chain)
		fmt.Fprintf(w, "  At risk\t%s\n", item.Risk())
		fmt.Fprintf(w, "  To revoke\tcall %s with %s\n\n", item.Revoke.To, item.Revoke.Data)
	}
	printSearches(w, list.Searches)
}

func printSearches(w io.Writer, searches []verdict.AllowanceSearch) {
	for _, search := range searches {
		fmt.Fprintf(w, "For %s\n", searchInWords(search))
	}
	if slices.ContainsFunc(searches, verdict.AllowanceSearch.CanGoOn) {
		fmt.Fprintln(w, "Older allowances may be missing. Run this again to search further back.")
	}
}

func searchInWords(search verdict.AllowanceSearch) string {
	return cleanLine(fmt.Sprintf("%s on %s: %s.", cmp.Or(search.WalletName, search.Wallet.Hex()), search.Chain, search.Words()))
}

func allowanceRecords(list verdict.Allowances) [][]string {
	records := [][]string{{
		"wallet", "walletName", "chainId", "chain", "kind", "spender", "spenderName", "asset", "tokenId", "unknownToken",
		"unit", "amount", "unlimited", "expiresAt", "atRisk", "atRiskUsd", "revokeTo", "revokeData",
	}}
	for _, item := range list.Items {
		var tokenID string
		if item.TokenID != nil {
			tokenID = item.TokenID.String()
		}
		records = append(records, []string{
			item.Wallet.Hex(), item.WalletName, numberCell(item.ChainID), item.Chain, string(item.Kind),
			item.Spender.Hex(), item.SpenderName,
			item.Asset.ID(), tokenID, strconv.FormatBool(item.UnknownToken), item.Unit, string(item.Amount),
			strconv.FormatBool(item.Unlimited), timeCell(item.ExpiresAt), string(item.AtRisk), string(item.AtRiskUSD),
			item.Revoke.To.Hex(), item.Revoke.Data.String(),
		})
	}
	return records
}
