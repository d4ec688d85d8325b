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

// sheet lines up tabs, and knows whether its reader takes colour.
type sheet struct {
	*tabwriter.Writer
	colour bool
}

func newSheet(w io.Writer) sheet {
	return sheet{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), takesEscapes(w) && os.Getenv("NO_COLOR") == ""}
}

const red, green, yellow, uncoloured = 31, 32, 33, 39

// paint colours a word by what it means. A tabwriter counts the codes as text,
// so all are of one length, and a column lines up if each of its cells is painted.
func paint[T ~string](w io.Writer, word T) string {
	if s, ok := w.(sheet); !ok || !s.colour {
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

// busy shows on a terminal what is being waited for, and for how long, until
// done is called. Quick work shows nothing.
func busy(cmd *cobra.Command, what string) (done func()) {
	w := cmd.ErrOrStderr()
	if !takesEscapes(w) {
		return func() {}
	}
	const wipe = "\r\x1b[K"
	var drawing sync.WaitGroup
	stop, started := make(chan struct{}), time.Now()
	drawing.Go(func() {
		for frame := 0; ; frame++ {
			select {
			case <-stop:
				if frame > 0 {
					fmt.Fprint(w, wipe)
				}
				return
			case <-time.After(250 * time.Millisecond):
				fmt.Fprintf(w, "%s%c %s, %s", wipe, `|/-\`[frame%4], what, time.Since(started).Truncate(time.Second))
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stop)
		drawing.Wait()
	})
}
