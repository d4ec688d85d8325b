// Command demo shows clearwatch at work. It starts a real go-ethereum node and
// the real daemon on loopback, and plays an agent that asks before it signs.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"github.com/clearwatch/clearwatch/internal/demo"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := demo.Run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}
