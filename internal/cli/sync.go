package cli

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/metadata/registry"
)

// synced has a report for each source whose copy was replaced.
type synced struct {
	*registry.Report
	KaiSign *registry.Report `json:"kaisign,omitzero"`
}

func (a *app) syncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync [SOURCE]",
		Short: "Replace the home's copies of the registry and of KaiSign's descriptors",
		Long: `Replace the home's copies of the registry and of KaiSign's descriptors, from
metadata.registry and metadata.kaisign.descriptors. With SOURCE (for the
registry) or --kaisign, sync only what is given: a folder, an archive or its URL.
A running daemon picks the copies up.

Exit status: 0 all synced, 2 not. A source that fails keeps its last good copy.`,
		Example: "  clearwatch metadata sync\n  clearwatch metadata sync ./registry.tar.gz",
		Args:    cobra.MaximumNArgs(1),
	}
	givenKaiSign := cmd.Flags().String("kaisign", "", "a source of KaiSign's descriptors, or published for its own")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, cfg, err := a.openCatalog(cmd)
		if err != nil {
			return err
		}
		source, kaiSign := "", *givenKaiSign
		if len(args) > 0 {
			source = args[0]
		}
		if kaiSign == "published" {
			kaiSign = registry.KaiSignSource
		}
		if source == "" && kaiSign == "" {
			source, kaiSign = cfg.Metadata.Registry, cfg.Metadata.KaiSign.Descriptors
		}
		if source == "" && kaiSign == "" {
			return fmt.Errorf("%w; set metadata.registry in the config, or give a SOURCE", catalog.ErrOff)
		}

		var (
			reports [2]registry.Report
			errs    [2]error
			running sync.WaitGroup
		)
		done := busy(cmd, "Fetching and checking descriptors")
		running.Go(func() { reports[0], errs[0] = c.SyncFrom(cmd.Context(), source) })
		running.Go(func() { reports[1], errs[1] = c.SyncKaiSignFrom(cmd.Context(), kaiSign) })
		running.Wait()
		done()

		var failures error
		outcome := func(i int, key, configured string) *registry.Report {
			switch {
			case errors.Is(errs[i], catalog.ErrOff):
				return nil
			case errs[i] != nil:
				printProblems(cmd.ErrOrStderr(), reports[i].Problems)
				failures = errors.Join(failures, errors.New(cleanLine(errs[i].Error())))
				return nil
			case configured == "":
				fmt.Fprintf(cmd.ErrOrStderr(), "The copy is not used while %s is off.\n", key)
			}
			return &reports[i]
		}
		result := synced{outcome(0, "metadata.registry", cfg.Metadata.Registry), outcome(1, "metadata.kaisign.descriptors", cfg.Metadata.KaiSign.Descriptors)}
		if result == (synced{}) {
			return failures
		}
		return errors.Join(showValue(a, cmd, result, printSynced), failures)
	}
	return cmd
}

func printSynced(w io.Writer, s synced) {
	line := func(r *registry.Report, from string) {
		if r == nil {
			return
		}
		what := count(r.Descriptors, "descriptor")
		if r.Signatures > 0 {
			what += " and " + count(r.Signatures, "signature")
		}
		printProblems(w, r.Problems)
		fmt.Fprintf(w, "Synced %s%s; %s refused.\n", what, from, count(len(r.Problems), "file"))
	}
	line(s.Report, "")
	line(s.KaiSign, " from KaiSign")
}
