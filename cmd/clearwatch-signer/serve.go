package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/internal/signer"
	"github.com/clearwatch/clearwatch/internal/signer/keyfile"
)

// stopTimeout is how long the requests that are under way get when the signer is told to stop.
const stopTimeout = 30 * time.Second

// bareURL matches a URL with no user, path or query, where a secret could be.
var bareURL = regexp.MustCompile(`^https?://[^@/?#]+/?$`)

type serveFlags struct {
	signer.Options
	files    keyFiles
	listen   string
	upstream string
	address  string
}

func serveCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:  "clearwatch-signer",
		Args: noArguments,
		Long: `Hold a wallet's key, and sign only what the clearwatch daemon has authorised.

The agent gets this URL in place of a private key and a node:

  http://agent:TOKEN@127.0.0.1:7731/CHAIN

TOKEN is the agent's token, and CHAIN a chain's name in the daemon's config.
The daemon's gate must be on. Run the signer as another user than the agent.`,
		Example: `  clearwatch-signer --did did:key:z6Mk… --keystore key.json --password-file password
  clearwatch-signer --did did:key:z6Mk… --upstream http://127.0.0.1:9000`,
		RunE: func(cmd *cobra.Command, _ []string) error { return serve(cmd.Context(), flags) },
	}
	flags.files.addFlags(cmd)
	cmd.Flags().StringVar(&flags.URL, "url", "http://127.0.0.1:7730", "the daemon's `URL`")
	cmd.Flags().StringVar(&flags.DID, "did", "", "the daemon's `DID`, as clearwatch status shows it; no other's verdict counts")
	cmd.Flags().StringVar(&flags.listen, "listen", "127.0.0.1:7731", "the loopback `address` to listen on")
	cmd.Flags().DurationVar(&flags.Hold, "hold", signer.DefaultHold,
		"how long a request waits for the operator; keep it under the client's timeout")
	cmd.Flags().StringVar(&flags.upstream, "upstream", "",
		"the `URL` of a JSON-RPC signer that has the key; one with a password, path or query goes in CLEARWATCH_UPSTREAM")
	cmd.Flags().StringVar(&flags.address, "address", "", "the key's `address`, if the upstream signer has several")
	return cmd
}

func serve(ctx context.Context, flags serveFlags) error {
	if flags.DID == "" {
		return errors.New("give --did, the daemon's identity; clearwatch status shows it")
	}
	if flags.Hold < 0 {
		return errors.New("--hold must be a time such as 30s, or 0")
	}
	listener, err := signer.Listen(flags.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer listener.Close()
	flags.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))
	if err := flags.openKey(ctx); err != nil {
		return err
	}
	wallet, err := signer.New(flags.Options)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	url := "http://" + listener.Addr().String()
	flags.Log.Info("the signer is running", "url", url, "address", flags.Key.Address().Hex(), "did", wallet.DID)
	return serveUntilDone(ctx, listener, wallet.Handler())
}

// openKey sets the options Key and Files.
func (flags *serveFlags) openKey(ctx context.Context) (err error) {
	if flags.address != "" && !common.IsHexAddress(flags.address) {
		return errors.New("--address is no address")
	}
	address := common.HexToAddress(flags.address)
	if flags.upstream != "" && !bareURL.MatchString(flags.upstream) {
		return errors.New("--upstream takes only a scheme, a host and a port, such as http://127.0.0.1:9000, because the agent " +
			"can read a command line; put any other URL in CLEARWATCH_UPSTREAM")
	}
	upstream := cmp.Or(flags.upstream, os.Getenv("CLEARWATCH_UPSTREAM"))
	if upstream != "" && flags.files == (keyFiles{}) {
		flags.Key, err = signer.UpstreamKey(ctx, upstream, address)
		return err
	}
	if upstream != "" || flags.files.keystore == "" || flags.files.password == "" {
		return errors.New("give either --keystore and --password-file, or --upstream; clearwatch-signer create makes a keystore")
	}

	private, err := keyfile.Open(flags.files.keystore, flags.files.password)
	if err != nil {
		return err
	}
	flags.Key = signer.LocalKey(private)
	if flags.address != "" && flags.Key.Address() != address {
		return fmt.Errorf("the keystore has the key of %s, not of %s", flags.Key.Address(), address)
	}
	for _, path := range []string{flags.files.keystore, flags.files.password} {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		flags.Files = append(flags.Files, absolute)
		if info, err := os.Stat(path); err == nil && info.Mode()&0o004 != 0 {
			flags.Log.Warn("every user may read this file; take that away with chmod 600", "file", absolute)
		}
	}
	return nil
}

func serveUntilDone(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// A send that is under way gets its answer, because a restart forgets what a retry would have to know.
	stopping, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	if server.Shutdown(stopping) != nil {
		return server.Close()
	}
	return nil
}
