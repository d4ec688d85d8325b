// Command clearwatch-signer holds a wallet's key, and signs only what clearwatch has authorised.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// version is the release. A build may set it with -ldflags -X.
var version = "0.1.0"

func main() {
	root := serveCommand()
	root.Version = version
	root.SilenceUsage = true
	root.SilenceErrors = true
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(createCommand(), importCommand())
	if err := root.ExecuteContext(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "clearwatch-signer:", err)
		os.Exit(1)
	}
}

// noArguments does not repeat the argument, as cobra would, because it may be a key.
func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return errors.New("the only commands are create and import, and none takes an argument; see --help. " +
			"Never put a key or a password on the command line")
	}
	return nil
}
