package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/attest/auditor"
)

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
				paths = cfg.Metadata.Dirs
				if len(paths) == 0 {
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
			if err == nil && slices.ContainsFunc(problems, func(problem metadata.Problem) bool { return !problem.Warning }) {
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
		// The problems of listing the files are ignored here, since Lint reports them too.
		names, _ := metadata.Files(fsys, name)
		files += len(names)
		_, unverified := auditor.Load(fsys, name)
		for _, problem := range append(metadata.Lint(fsys, name), unverified...) {
			if below, err := filepath.Rel(name, problem.File); err == nil {
				problem.File = filepath.Join(path, below)
			}
			problems = append(problems, problem)
		}
	}
	if files == 0 && len(problems) == 0 {
		return 0, nil, errors.New("there is nothing to lint: no descriptor was found")
	}
	return files, problems, nil
}
