package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// takesEscapes reports whether a stream is a terminal that can do more than print.
func takesEscapes(w io.Writer) bool { return isTerminal(w) && os.Getenv("TERM") != "dumb" }

// tableWriter lines up tabs, and knows whether its reader takes colour.
type tableWriter struct {
	*tabwriter.Writer
	colour bool
}

func newTableWriter(w io.Writer) tableWriter {
	return tableWriter{
		Writer: tabwriter.NewWriter(w, 0, 0, 2, ' ', 0),
		colour: takesEscapes(w) && os.Getenv("NO_COLOR") == "",
	}
}

// These are the ANSI codes of foreground colours.
const (
	red        = 31
	green      = 32
	yellow     = 33
	uncoloured = 39
)

// paint colours a word by what it means. A tabwriter counts the codes as text,
// so all are of one length, and a column lines up if each of its cells is painted.
func paint[T ~string](w io.Writer, word T) string {
	if table, ok := w.(tableWriter); !ok || !table.colour {
		return string(word)
	}
	colour := uncoloured
	switch strings.ToLower(string(word)) {
	case "safe", "ok", "valid", "whole", "watching":
		colour = green
	case "review", "warning", "failing":
		colour = yellow
	case "reject", "critical", "error", "failed", "not valid", "broken", "blind":
		colour = red
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", colour, word)
}

// startSpinner shows on a terminal what is being waited for, and for how long, until
// stop is called. Quick work shows nothing.
func startSpinner(cmd *cobra.Command, what string) (stop func()) {
	w := cmd.ErrOrStderr()
	if !takesEscapes(w) {
		return func() {}
	}
	const eraseLine = "\r\x1b[K"
	var drawing sync.WaitGroup
	stopped := make(chan struct{})
	started := time.Now()
	drawing.Go(func() {
		for frame := 0; ; frame++ {
			select {
			case <-stopped:
				if frame > 0 {
					fmt.Fprint(w, eraseLine)
				}
				return
			case <-time.After(250 * time.Millisecond):
				fmt.Fprintf(w, "%s%c %s, %s", eraseLine, `|/-\`[frame%4], what, time.Since(started).Truncate(time.Second))
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		drawing.Wait()
	})
}
