package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/metadata/cases"
)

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
			if err == nil && slices.ContainsFunc(results, func(result cases.Result) bool { return result.Status != cases.Pass }) {
				return exitFailed
			}
			return err
		},
	}
}
