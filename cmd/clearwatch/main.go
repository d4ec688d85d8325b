// Command clearwatch guards the wallets of AI agents.
package main

import (
	"os"

	"github.com/clearwatch/clearwatch/internal/cli"
)

func main() { os.Exit(cli.Main()) }
