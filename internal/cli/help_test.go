package cli

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/watchers"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			_, call, _ := strings.Cut(line, "clearwatch ")
			call, _, _ = strings.Cut(call, "|")
			call = strings.TrimSuffix(strings.TrimSpace(call), ")")
			meant, args, err := newRoot().Find(strings.Fields(call))
			// The flag --from of metadata submit refuses a placeholder, since it parses its address.
			hasPlaceholder := strings.Contains(call, "--from 0x…")
			if err != nil || (meant.ParseFlags(args) != nil && !hasPlaceholder) {
				t.Errorf("the example %q does not parse", line)
			}
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newRoot())
}

func TestBackfillIsLogged(t *testing.T) {
	var output bytes.Buffer
	log := slog.New(slog.NewTextHandler(&output, nil))
	progress := backfills{}
	start := time.Now()
	for i, behind := range []uint64{3, 0, 4000, 3000, 1000, 0, 0} {
		status := watchers.Status{Name: "blocks", ChainID: 8453, State: watchers.Watching, Behind: behind}
		progress.logProgress(log, chain.Known(), []watchers.Status{status}, start.Add(time.Duration(i)*6*time.Second))
	}
	lines := strings.Split(strings.TrimSpace(output.String()), "\n")
	if len(lines) != 3 ||
		!strings.HasSuffix(lines[0], "chain=base behind=4000 done=0%") ||
		!strings.HasSuffix(lines[1], "behind=1000 done=75%") ||
		!strings.Contains(lines[2], "caught up") {
		t.Error(&output)
	}
}
