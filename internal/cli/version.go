package cli

import (
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/daemon"
)

type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Modified bool   `json:"modified,omitzero"` // since that commit
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Show the version, and what it was built from",
		Args:    cobra.NoArgs,
		Example: "  clearwatch version --json",
		RunE:    func(cmd *cobra.Command, _ []string) error { return showValue(a, cmd, thisBuild(), printBuild) },
	}
	a.addJSONFlag(cmd)
	return cmd
}

func thisBuild() build {
	current := build{Version: daemon.Version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch setting.Key {
			case "vcs.revision":
				current.Commit = setting.Value
			case "vcs.modified":
				current.Modified = setting.Value == "true"
			}
		}
	}
	return current
}

func printBuild(w io.Writer, current build) {
	fmt.Fprintf(w, "clearwatch %s (%s, %s", current.Version, current.Go, current.Platform)
	if current.Commit != "" {
		fmt.Fprintf(w, ", commit %.12s", current.Commit)
	}
	if current.Modified {
		fmt.Fprint(w, " with changes")
	}
	fmt.Fprintln(w, ")")
}
