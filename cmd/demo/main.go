// Command demo shows clearwatch at work. It starts a real go-ethereum node and
// the real daemon on loopback, and plays an agent that asks before it signs.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/clearwatch/clearwatch/internal/demo"
)

func main() {
	console := flag.Bool("console", false, "keep running afterwards, and print a link to the console")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := demo.Run(ctx, os.Stdout, *console)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}
