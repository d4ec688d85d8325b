package cli

import (
	"bytes"
	"fmt"
	"io"
	"net/url"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/client"
)

// fetch reads a route, and shows the answer.
func fetch[T any](a *app, cmd *cobra.Command, conn *client.Conn, path string, query url.Values, printText func(io.Writer, T)) error {
	answer, err := conn.Get(cmd.Context(), path, query)
	if err != nil {
		return err
	}
	_, err = show(a, cmd, answer, printText)
	return err
}

// post sends a value to a route, and shows the answer.
func post[T any](a *app, cmd *cobra.Command, conn *client.Conn, path string, value any, printText func(io.Writer, T)) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	answer, err := conn.Post(cmd.Context(), path, body)
	if err != nil {
		return err
	}
	_, err = show(a, cmd, answer, printText)
	return err
}

// showValue is show for what a command has worked out by itself.
func showValue[T any](a *app, cmd *cobra.Command, value T, printText func(io.Writer, T)) error {
	// Invalid UTF-8 is allowed, since a file's name may be any bytes.
	encoded, err := jsonv2.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = show(a, cmd, escapeUnprintable(encoded), printText)
	return err
}

// show prints an answer for people, with tabs lined up, or with --json as it
// came, so that a verdict still verifies.
func show[T any](a *app, cmd *cobra.Command, answer json.RawMessage, printText func(io.Writer, T)) (value T, _ error) {
	if err := json.Unmarshal(answer, &value); err != nil {
		return value, fmt.Errorf("read the guard's answer: %w", err)
	}
	if !a.json {
		w := newTableWriter(cmd.OutOrStdout())
		printText(w, value)
		return value, w.Flush()
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, bytes.TrimSpace(answer), "", "  "); err != nil {
		return value, err
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), indented.String())
	return value, err
}
