package cli

import (
	"encoding/csv"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
)

// addTableFlags gives a command that answers with a table --json and --csv.
func (a *app) addTableFlags(cmd *cobra.Command) {
	a.addJSONFlag(cmd)
	cmd.Flags().BoolVar(&a.csv, "csv", false, "print CSV")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
}

// fetchTable is fetch for a command with addTableFlags. The first of the records is the header.
func fetchTable[T any](
	a *app, cmd *cobra.Command, conn *client.Conn, path string, query url.Values, printText func(io.Writer, T), records func(T) [][]string,
) error {
	answer, err := conn.Get(cmd.Context(), path, query)
	if err != nil {
		return err
	}
	return showTable(a, cmd, answer, printText, records)
}

func showTable[T any](a *app, cmd *cobra.Command, answer json.RawMessage, printText func(io.Writer, T), records func(T) [][]string) error {
	if !a.csv {
		_, err := show(a, cmd, answer, printText)
		return err
	}
	var value T
	if err := json.Unmarshal(answer, &value); err != nil {
		return fmt.Errorf("read the guard's answer: %w", err)
	}
	return writeCSV(cmd.OutOrStdout(), records(value))
}

func writeCSV(w io.Writer, records [][]string) error {
	for _, record := range records {
		for i, cell := range record {
			record[i] = plainCell(cell)
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// plainCell keeps a spreadsheet from running a cell as a formula, and a terminal from obeying it.
// Where a spreadsheet parts its cells at semicolons, one could start a formula in the middle of the text.
func plainCell(cell string) string {
	cell = strings.ReplaceAll(cleanLine(cell), ";", ",")
	if strings.IndexAny(strings.TrimLeft(cell, ` "`), "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}

// timeCell is empty for the zero time.
func timeCell(moment time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return moment.UTC().Format(time.RFC3339)
}

// numberCell is empty for zero.
func numberCell(number uint64) string {
	if number == 0 {
		return ""
	}
	return strconv.FormatUint(number, 10)
}
