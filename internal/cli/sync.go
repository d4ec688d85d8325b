package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/metadata/ofac"
	"github.com/clearwatch/clearwatch/metadata/registry"
)

// synced has a report for each source whose copy was replaced.
type synced struct {
	*registry.Report
	KaiSign *registry.Report `json:"kaisign,omitzero"`
	OFAC    *ofac.Status     `json:"ofac,omitzero"`
}

func (a *app) syncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync [SOURCE]",
		Short: "Replace the home's copies of the descriptors and of the OFAC list",
		Long: `Replace the home's copies of the registry, KaiSign's descriptors and the OFAC
list, from metadata.registry, metadata.kaisign.descriptors and metadata.ofac.
With SOURCE (for the registry) or --kaisign, sync only what is given: a folder,
an archive or its URL. A running daemon picks the copies up.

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
	homeDir, cfg, err := a.openHomeAndConfig()
	if err != nil {
		return err
	}
	log := logger(cmd, slog.LevelWarn)
	descriptors, err := daemon.OpenCatalog(homeDir, cfg, log)
	if err != nil {
		return err
	}
	var ofacList *ofac.List
	if kaiSignSource == "published" {
		kaiSignSource = registry.KaiSignSource
	}
	if registrySource == "" && kaiSignSource == "" {
		registrySource = cfg.Metadata.Registry
		kaiSignSource = cfg.Metadata.KaiSign.Descriptors
		ofacList = daemon.OFACList(homeDir, cfg, log)
	}
	if registrySource == "" && kaiSignSource == "" && ofacList == nil {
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
	ofacStatus, ofacErr := syncOFAC(cmd.Context(), ofacList)
	running.Wait()
	stopSpinner()

	registryReport, registryErr := registrySync.explain(cmd.ErrOrStderr())
	kaiSignReport, kaiSignErr := kaiSignSync.explain(cmd.ErrOrStderr())
	failures := errors.Join(registryErr, kaiSignErr, ofacErr)
	if registryReport == nil && kaiSignReport == nil && ofacStatus == nil {
		return failures
	}
	result := synced{Report: registryReport, KaiSign: kaiSignReport, OFAC: ofacStatus}
	return errors.Join(showValue(a, cmd, result, printSynced), failures)
}

// syncOFAC returns a status only if the copy was replaced. It does nothing for a nil list.
func syncOFAC(ctx context.Context, list *ofac.List) (*ofac.Status, error) {
	if list == nil {
		return nil, nil
	}
	if err := list.Sync(ctx); err != nil {
		return nil, err
	}
	return new(list.Status()), nil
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
	if result.OFAC != nil {
		fmt.Fprintf(w, "Synced the OFAC list; %d listed.\n", result.OFAC.Addresses)
	}
}
