package cli

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/attest/auditor"
	"github.com/clearwatch/clearwatch/metadata/cases"
	"github.com/clearwatch/clearwatch/metadata/catalog"
)

// openCatalog opens the descriptors for a command that needs no guard. It makes
// no identity or store, and downloads nothing.
func (a *app) openCatalog(cmd *cobra.Command) (*catalog.Catalog, *config.Config, error) {
	h, err := a.openHome()
	if err != nil {
		return nil, nil, err
	}
	cfg, err := a.loadConfig(h)
	if err != nil {
		return nil, nil, err
	}
	c, err := daemon.OpenCatalog(h, cfg, logger(cmd, slog.LevelWarn))
	return c, cfg, err
}

func (a *app) metadataCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "metadata", Short: "Sync, draft, lint and test ERC-7730 descriptors", Args: cobra.NoArgs,
		Example: "  clearwatch metadata sync\n  clearwatch metadata lint ./descriptors",
		// Without it, cobra would answer a misspelt subcommand with help and status 0.
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	for _, sub := range []*cobra.Command{a.syncCommand(), a.lintCommand(), a.draftCommand(), a.testCommand(), a.submitCommand(), a.reverifyCommand(), a.acceptCommand()} {
		a.jsonFlag(sub)
		cmd.AddCommand(sub)
	}
	return cmd
}

func (a *app) lintCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "lint [PATH...]",
		Short: "Check descriptors for mistakes",
		Long: `Check descriptors for mistakes: these files and folders, or else the configured folders.

Exit status: 0 no errors, 1 errors, 2 unusable input or set-up.`,
		Example: "  clearwatch metadata lint calldata-Vault.json",
		RunE: func(cmd *cobra.Command, paths []string) error {
			locate := metadata.Locate
			if len(paths) == 0 {
				_, cfg, err := a.openCatalog(cmd)
				if err != nil {
					return err
				}
				if paths = cfg.Metadata.Dirs; len(paths) == 0 {
					return errors.New("there is nothing to lint; give a PATH, or set metadata.dirs in the config")
				}
				// As when they are loaded, includes may not leave these folders.
				locate = func(dir string) (string, string, error) { return dir, ".", nil }
			}
			files, problems, err := lint(paths, locate)
			if err != nil {
				return err
			}
			err = showValue(a, cmd, problems, func(w io.Writer, problems []metadata.Problem) { printLint(w, files, problems) })
			if err == nil && slices.ContainsFunc(problems, func(p metadata.Problem) bool { return !p.Warning }) {
				return exitFailed
			}
			return err
		},
	}
}

// lint checks the files under some paths, and names them as the paths were given.
func lint(paths []string, locate func(string) (root, name string, err error)) (files int, problems []metadata.Problem, _ error) {
	for _, path := range paths {
		root, name, err := locate(path)
		if err != nil {
			return 0, nil, err
		}
		fsys := os.DirFS(root)
		names, _ := metadata.Files(fsys, name) // Lint reports the same problems
		files += len(names)
		_, unverified := auditor.Load(fsys, name)
		for _, p := range append(metadata.Lint(fsys, name), unverified...) {
			if below, err := filepath.Rel(name, p.File); err == nil {
				p.File = filepath.Join(path, below)
			}
			problems = append(problems, p)
		}
	}
	if files == 0 && len(problems) == 0 {
		return 0, nil, errors.New("there is nothing to lint: no descriptor was found")
	}
	return files, problems, nil
}

func (a *app) testCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test PATH",
		Short: "Run descriptors' test cases",
		Long: `Run the testsv2 cases under a registry checkout, a folder or one file.

Exit status: 0 all pass, 1 not all, 2 unusable input.`,
		Example: "  clearwatch metadata test ./descriptors",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			results, err := cases.Run(args[0])
			if err != nil {
				return errors.New(cleanLine(err.Error()))
			}
			err = showValue(a, cmd, results, printResults)
			if err == nil && slices.ContainsFunc(results, func(r cases.Result) bool { return r.Status != cases.Pass }) {
				return exitFailed
			}
			return err
		},
	}
}

// showValue is show for what a command has worked out by itself.
func showValue[T any](a *app, cmd *cobra.Command, value T, forPeople func(io.Writer, T)) error {
	encoded, err := jsonv2.Marshal(value, jsontext.AllowInvalidUTF8(true)) // a file's name may be any bytes
	if err == nil {
		_, err = show(a, cmd, escapeUnprintable(encoded), forPeople)
	}
	return err
}
