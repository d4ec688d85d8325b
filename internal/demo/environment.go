// Package demo plays a short day in the life of a guarded wallet.
package demo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http/httptest"
	"os"

	"github.com/ethereum/go-ethereum/rpc"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/safeservice"
	"github.com/clearwatch/clearwatch/internal/signer"
)

const configText = `
listen: 127.0.0.1:0
nats: {listen: "127.0.0.1:0"}
chains:
  demo: {id: 1337, rpc: [%q], ws: %q, wrapped: %q, tokens: {USDC: %q}, safe_api: %q}
wallets: [{name: agent, address: %q}]
safes: [{name: treasury, address: %q, poll: 50ms}]
trusted: [{name: supplier, address: %q}]
metadata: {registry: "off"}
gate: {enabled: true}
`

// environment is a chain, a daemon that guards a wallet and a Safe on it, and where to tell the story.
type environment struct {
	node     *devnet.Node
	treasury *devnet.Safe
	service  *safeservice.Service
	// agent is all that the agent has: an ordinary JSON-RPC client, with the signer's URL and a token.
	agent    *rpc.Client
	operator *client.Conn
	out      io.Writer
}

// Run sets everything up in a temporary folder, plays the story, and cleans up.
// With console set, it first keeps the daemon and its page running until ctx ends.
func Run(ctx context.Context, out io.Writer, console bool) (err error) {
	node, err := devnet.Start(devnet.Options{ChainID: 1337})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	dir, err := os.MkdirTemp("", "clearwatch-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	treasury, err := prepare(ctx, node)
	if err != nil {
		return err
	}
	service := safeservice.New(safeservice.Options{})
	service.Index(treasury.Address, safeservice.Info{})
	server := httptest.NewServer(service)
	defer server.Close()

	text := fmt.Appendf(nil, configText,
		node.URL, node.WS, weth, usdc, server.URL+"/api", devnet.Wallet.Address, treasury.Address, supplier)
	cfg, err := config.Parse(text)
	if err != nil {
		return err
	}
	homeDir := home.Home(dir)
	guard, err := daemon.Start(ctx, homeDir, cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, guard.Stop()) }()

	agentToken, agentErr := homeDir.Token(home.Agent)
	operatorToken, operatorErr := homeDir.Token(home.Operator)
	if err := errors.Join(agentErr, operatorErr); err != nil {
		return err
	}
	agent, stopSigner, err := startSigner(ctx, guard, agentToken)
	if err != nil {
		return err
	}
	defer stopSigner()
	operator := &client.Conn{URL: guard.URL, Token: operatorToken}
	env := &environment{node: node, treasury: treasury, service: service, agent: agent, operator: operator, out: out}
	if err := env.play(ctx); err != nil || !console {
		return err
	}
	fmt.Fprintln(out, "\nThe console is running. Press Enter for another link, and Ctrl-C to stop.")
	go printSignInLinks(out, guard)
	<-ctx.Done()
	return nil
}

// startSigner gives the wallet's key to a signer, and returns the agent's connection to it.
func startSigner(ctx context.Context, guard *daemon.Daemon, token string) (agent *rpc.Client, stop func(), err error) {
	wallet, err := signer.New(signer.Options{
		URL: guard.URL, DID: guard.DID, Key: signer.LocalKey(devnet.Wallet.Key), Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, nil, err
	}
	server := httptest.NewServer(wallet.Handler())
	agent, err = rpc.DialOptions(ctx, server.URL+"/demo", rpc.WithHeader("Authorization", "Bearer "+token))
	if err != nil {
		server.Close()
		return nil, nil, err
	}
	return agent, server.Close, nil
}

// printSignInLinks prints a link at once, and another for each line of standard input, since a link signs in only once.
func printSignInLinks(out io.Writer, guard *daemon.Daemon) {
	fmt.Fprintln(out, guard.SignIn())
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		fmt.Fprintln(out, guard.SignIn())
	}
}
