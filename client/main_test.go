package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"math/big"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

const chainID = 1337

// The examples and most tests share one real node and one real daemon.
var (
	node                 *devnet.Node
	guardURL, token, did string
	operator             *client.Conn
)

// Each of these wallets may pay 1 ETH a request.
var (
	wallet    = devnet.Wallet
	payer     = devnet.NewAccount("payer")
	supplier  = common.HexToAddress("0x5500000000000000000000000000000000000055")
	overLimit = devnet.Units(2, 18)
)

func TestMain(m *testing.M) {
	if err := withGuard(func() { m.Run() }); err != nil {
		log.Fatal(err)
	}
}

func withGuard(run func()) (err error) {
	ctx := context.Background()
	node, err = devnet.Start(devnet.Options{ChainID: chainID})
	if err != nil {
		return err
	}
	defer node.Close()
	var wallets strings.Builder
	for i, account := range []devnet.Account{wallet, payer} {
		const entry = `{name: w%d, address: %q, limits: [{asset: native, per_request: "1", per_day: "50"}]},`
		fmt.Fprintf(&wallets, entry, i, account.Address)
		if _, err := node.Send(ctx, devnet.Faucet, account.Address, devnet.Units(100, 18), nil); err != nil {
			return err
		}
	}
	const format = `chains: {local: {id: 1337, rpc: [%q], poll: 24h, safe_api: "off"}}
wallets: [%s]
trusted: [{name: supplier, address: %q}]`
	cfg, err := config.Parse([]byte(gt.Config(format, node.URL, wallets.String(), supplier)))
	if err != nil {
		return err
	}
	if err := gt.OnlyLoopback(cfg); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "clearwatch")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	running, err := daemon.Start(ctx, home.Home(dir), cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Stop()) }()
	guardURL = running.URL
	did = running.DID
	token = must(home.Home(dir).Token(home.Agent))
	operator = &client.Conn{URL: guardURL, Token: must(home.Home(dir).Token(home.Operator))}
	run()
	return nil
}

// ownGuard is for a test that counts, sends or settles something, and so must not meet what an earlier run has left.
type ownGuard struct {
	node     gt.Node
	options  client.Options
	operator *client.Conn
}

func startOwnGuard(t *testing.T) ownGuard {
	t.Helper()
	ownNode := gt.StartNode(t, devnet.Options{ChainID: chainID})
	configText := gt.LocalConfig(ownNode.URL, `{asset: native, per_request: "1", per_day: "50"}`)
	running := gt.Start(t, configText+fmt.Sprintf("trusted: [{name: supplier, address: %q}]", supplier))
	return ownGuard{
		node:     ownNode,
		options:  client.Options{URL: running.URL, Token: running.Token(t, home.Agent), DID: running.DID},
		operator: running.Client(t, home.Operator),
	}
}

func (g ownGuard) clientOver(transport http.RoundTripper) *client.Client {
	g.options.HTTP = &http.Client{Transport: transport}
	return must(client.New(g.options))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newClient() *client.Client {
	return must(client.New(client.Options{URL: guardURL, Token: token, DID: did}))
}

// payment is an unsigned transaction as go-ethereum's bindings make it, without its chain.
func payment(to common.Address, wei *big.Int) *types.Transaction {
	return types.NewTx(&types.DynamicFeeTx{To: &to, Value: wei, Gas: 30_000, GasFeeCap: big.NewInt(2e9), GasTipCap: big.NewInt(1)})
}

func paying(from devnet.Account, to common.Address, wei *big.Int) client.Request {
	return client.Request{ChainID: chainID, From: from.Address, Tx: payment(to, wei)}
}

func expectError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got the error %v, want %v", got, want)
	}
}
