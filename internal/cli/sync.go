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
		var source string
		if len(args) > 0 {
			source = args[0]
		}
		return a.runSync(cmd, source, *givenKaiSign)
	}
	return cmd
}

// runSync syncs the sources that are given or, if neither is, those of the config.
func (a *app) runSync(cmd *cobra.Command, registrySource, kaiSignSource string) error {
	descriptors, cfg, err := a.openCatalog(cmd)
	if err != nil {
		return err
	}
	if kaiSignSource == "published" {
		kaiSignSource = registry.KaiSignSource
	}
	if registrySource == "" && kaiSignSource == "" {
		registrySource = cfg.Metadata.Registry
		kaiSignSource = cfg.Metadata.KaiSign.Descriptors
	}
	if registrySource == "" && kaiSignSource == "" {
		return fmt.Errorf("%w; set metadata.registry in the config, or give a SOURCE", catalog.ErrOff)
	}

	registrySync := syncOutcome{configKey: "metadata.registry", isConfigured: cfg.Metadata.Registry != ""}
	kaiSignSync := syncOutcome{configKey: "metadata.kaisign.descriptors", isConfigured: cfg.Metadata.KaiSign.Descriptors != ""}
	stopSpinner := startSpinner(cmd, "Fetching and checking descriptors")
	var running sync.WaitGroup
	running.Go(func() { registrySync.report, registrySync.err = descriptors.SyncFrom(cmd.Context(), registrySource) })
	running.Go(func() {
		kaiSignSync.report, kaiSignSync.err = descriptors.SyncKaiSignFrom(cmd.Context(), kaiSignSource)
	})
	running.Wait()
	stopSpinner()

	registryReport, registryErr := registrySync.explain(cmd.ErrOrStderr())
	kaiSignReport, kaiSignErr := kaiSignSync.explain(cmd.ErrOrStderr())
	failures := errors.Join(registryErr, kaiSignErr)
	if registryReport == nil && kaiSignReport == nil {
		return failures
	}
	result := synced{Report: registryReport, KaiSign: kaiSignReport}
	return errors.Join(showValue(a, cmd, result, printSynced), failures)
}

// syncOutcome is how the sync of one source ended.
type syncOutcome struct {
	configKey    string
	isConfigured bool
	report       registry.Report
	err          error
}

// explain prints the problems of a sync that failed, or a warning if the new copy will not be used.
// It returns a report only if the copy was replaced.
func (o syncOutcome) explain(stderr io.Writer) (*registry.Report, error) {
	if errors.Is(o.err, catalog.ErrOff) {
		return nil, nil
	}
	if o.err != nil {
		printProblems(stderr, o.report.Problems)
		return nil, errors.New(cleanLine(o.err.Error()))
	}
	if !o.isConfigured {
		fmt.Fprintf(stderr, "The copy is not used while %s is off.\n", o.configKey)
	}
	return &o.report, nil
}

func printSynced(w io.Writer, result synced) {
	printLine := func(report *registry.Report, from string) {
		if report == nil {
			return
		}
		what := plural(report.Descriptors, "descriptor")
		if report.Signatures > 0 {
			what += " and " + plural(report.Signatures, "signature")
		}
		printProblems(w, report.Problems)
		fmt.Fprintf(w, "Synced %s%s; %s refused.\n", what, from, plural(len(report.Problems), "file"))
	}
	printLine(result.Report, "")
	printLine(result.KaiSign, " from KaiSign")
}
