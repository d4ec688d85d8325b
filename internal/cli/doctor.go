package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon/doctor"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try the set-up, and say what to do about what does not work",
		Args:  cobra.NoArgs,
		Long: `Try each endpoint of the config, look at who can read the home, and say what to
do about what does not work. It sends no alert, and prints no URL or key.
Run it as the daemon's user, with the daemon's environment.

Exit status: 0 no failures, 1 failures, 2 the config does not load.`,
		Example: "  clearwatch doctor\n  clearwatch doctor --agent-user agent --signer http://127.0.0.1:7731 --json",
	}
	a.addJSONFlag(cmd)
	addRolesFlag(cmd)
	options := doctor.Options{SafeAPIKey: strings.TrimSpace(os.Getenv("SAFE_API_KEY"))}
	cmd.Flags().StringVar(&options.AgentUser, "agent-user", "",
		"the user that the agent runs as, who must not be able to act as the operator")
	cmd.Flags().StringVar(&options.Signer, "signer", "", "the `URL` of a clearwatch-signer to check, such as http://127.0.0.1:7731")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 4*time.Second, "how long an endpoint may take to answer")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.runDoctor(cmd, options) }
	return cmd
}

func (a *app) runDoctor(cmd *cobra.Command, options doctor.Options) error {
	if options.Timeout <= 0 {
		return errors.New("--timeout must be a time such as 10s")
	}
	var err error
	options.Home, options.Config, err = a.openHomeAndConfig()
	if err != nil {
		return err
	}
	roles, err := rolesOf(cmd, options.Config)
	if err != nil {
		return err
	}
	options.Worker = !roles.Has(job.Sign)
	stopSpinner := startSpinner(cmd, "Trying each endpoint")
	report := doctor.Run(cmd.Context(), options)
	stopSpinner()
	if cmd.Context().Err() != nil {
		return exitInterrupted
	}
	if err := showValue(a, cmd, report, printChecks); err != nil {
		return err
	}
	if report.Failures > 0 {
		return exitFailed
	}
	return nil
}

func printChecks(w io.Writer, report doctor.Report) {
	for i, check := range report.Checks {
		if i == 0 || check.Group != report.Checks[i-1].Group {
			fmt.Fprintln(w, check.Group)
		}
		// The state is padded to the longest one, so that the groups line up with each other.
		padding := len(doctor.Warning) - len(check.State)
		fmt.Fprintf(w, "  %s%*s\t%-9s\t%s\n", paint(w, check.State), padding, "", check.Name, check.Detail)
		if check.Fix != "" {
			fmt.Fprintf(w, "  %s\t\tFix: %s\n", paint(w, ""), check.Fix)
		}
	}
	fmt.Fprintf(w, "\n%s, %s.\n", plural(report.Failures, "failure"), plural(report.Warnings, "warning"))
}
