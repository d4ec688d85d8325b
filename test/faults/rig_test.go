//go:build linux

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/watchers"
)

var (
	wallet   = devnet.Wallet.Address
	friend   = devnet.NewAccount("friend").Address
	stranger = devnet.NewAccount("stranger").Address
	outlaw   = devnet.NewAccount("outlaw").Address // blocked

	// spent is a token that the wallet held only in the block richBlock.
	spent = devnet.At("Token")
	// thiefToken takes more than a transfer says, which only running it shows.
	thiefToken = devnet.At("ThiefToken")
)

const (
	richBlock = 2
	// Each of the capped tokens has a budget of perDay. The load moves on through them, so that a fault finds one half used.
	cappedTokens = 24
	perDay       = 8

	transfer = "transfer(address,uint256)"
)

func capped(n int) common.Address { return common.Address{0xca, byte(n), 19: byte(n)} }

// rig is a chain, a relay before it, a daemon, and the load on them.
type rig struct {
	*testing.T
	random *rand.Rand
	node   gt.Node
	relay  *relay.Relay
	home   home.Home
	tokens map[home.Role]string

	last    *process
	serving atomic.Pointer[process] // the last that got ready

	history
	verdictStream, alertStream streamReader
}

// newRig starts all but the daemon and the load. more is added to the config.
func newRig(t *testing.T, dir, more string) *rig {
	code := map[common.Address][]byte{}
	limits := []string{"{asset: native, per_day: 50}"}
	for n := range cappedTokens {
		code[capped(n)] = devnet.Code("Token")
		limits = append(limits, fmt.Sprintf("{asset: %q, per_day: %d}", capped(n), perDay))
	}
	r := &rig{T: t, random: seededRandom(t, "faults"), node: gt.StartNode(t, devnet.Options{Code: code}), home: home.Home(dir)}
	r.relay = relay.Start(t, r.node.URL)
	r.answers = map[answer]bool{}
	r.fund()
	config := gt.Config(`chains: {local: {id: 1337, rpc: [%q], wrapped: %q, poll: 200ms, blind_after: 5s, safe_api: "off"}}
wallets: [{name: agent, address: %q, limits: [%s]}]
trusted: [{name: friend, address: %q}]
blocked: [%q]
rate_limit: 100000
policy: {fees: [{per_day: 1000000}]}
%s`, r.relay.URL, devnet.At("Wrapped"), wallet, strings.Join(limits, ", "), friend, outlaw, more)
	gt.WriteConfig(t, filepath.Join(dir, "clearwatch.yaml"), config)
	t.Cleanup(func() {
		if r.last == nil {
			return
		}
		r.last.kill()
		if t.Failed() {
			t.Logf("run again with -faults.seed %d -faults.full=%t; the daemon's last troubles:\n%s", *seed, *full, r.last.log())
		}
	})
	return r
}

// loaded returns a rig that is at work.
func loaded(t *testing.T, dir, more string) *rig {
	r := newRig(t, dir, more)
	r.start()
	r.load()
	return r
}

// fund takes few blocks, since each puts the chain's clock a second on.
func (r *rig) fund() {
	var nonce uint64
	post := func(token common.Address, signature string, arguments ...any) {
		_, err := r.post(r.Context(), devnet.Faucet, nonce, gt.Call(token, signature, arguments...))
		gt.Must(r, err)
		nonce++
	}
	tokens := []common.Address{spent, thiefToken}
	for n := range cappedTokens {
		tokens = append(tokens, capped(n))
	}
	for n, token := range tokens {
		post(token, "describe(string,uint8)", fmt.Sprint("T", n), uint8(6))
		post(token, "mint(address,uint256)", wallet, devnet.Units(1000, 6))
	}
	r.node.Mine()
	r.node.Do(r, spent, transfer, friend, devnet.Units(1000, 6))
}

func (r *rig) post(ctx context.Context, from devnet.Account, nonce uint64, tx gt.Tx) (common.Hash, error) {
	signed := types.MustSignNewTx(from.Key, types.LatestSignerForChainID(devnet.Units(1337, 0)), &types.DynamicFeeTx{
		Nonce: nonce, To: &tx.To, Value: tx.Value, Data: tx.Data, Gas: 400_000,
		GasTipCap: devnet.Units(1, 9), GasFeeCap: devnet.Units(3, 9),
	})
	return signed.Hash(), r.node.SendTransaction(ctx, signed)
}

func (r *rig) launch() *process {
	r.Helper()
	r.last = launch(r.T, r.home)
	return r.last
}

// start runs the daemon, and returns when its ports are open.
func (r *rig) start() {
	r.Helper()
	if !r.launch().starts() {
		r.Fatal("the daemon does not start")
	}
	if r.tokens == nil {
		r.tokens = map[home.Role]string{}
		for _, role := range []home.Role{home.Agent, home.Subscriber, home.Operator} {
			token, err := r.home.Token(role)
			gt.Must(r, err)
			r.tokens[role] = token
		}
	}
	r.serving.Store(r.last)
}

func (r *rig) kill() {
	r.last.kill()
	total.add(&total.kills, 1)
}

func (r *rig) awaitBlockWatcher() {
	r.Helper()
	r.until(time.Now(), "the block watcher to start", func() error {
		status, err := read[api.Status](r, "/v1/status", nil)
		if err == nil && (len(status.Watchers) == 0 || status.Watchers[0].State != watchers.Watching) {
			err = fmt.Errorf("%+v", status.Watchers)
		}
		return err
	})
}

// load starts the callers and the wallet, until the test ends.
func (r *rig) load() {
	// The watcher reads no block from before its start.
	r.awaitBlockWatcher()
	var working sync.WaitGroup
	for caller := range sized(4, 16) {
		working.Go(func() { r.call(r.Context(), caller) })
	}
	working.Go(func() { r.send(r.Context()) })
	r.Cleanup(func() {
		working.Wait()
		total.add(&total.answered, r.answered)
		total.add(&total.stored, r.stored)
		total.add(&total.sent, r.found)
	})
}

func (r *rig) client(role home.Role) *client.Conn {
	return &client.Conn{URL: r.serving.Load().http, Token: r.tokens[role]}
}

func read[T any](r *rig, path string, query url.Values) (value T, _ error) {
	answer, err := r.client(home.Operator).Get(r.Context(), path, query)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(answer, &value)
	return value, err
}

// until fails the test if something has not come about within resumeLimit of since.
func (r *rig) until(since time.Time, what string, try func() error) {
	r.Helper()
	for err := try(); err != nil; err = try() {
		if time.Since(since) > resumeLimit {
			r.Fatalf("waited %s for %s: %v", resumeLimit, what, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// endure lets a fault last for a while. The longer ones outlast the node's time-out and blind_after.
func (r *rig) endure() {
	time.Sleep(sized(time.Second, 7*time.Second) + upTo(r.random, sized(time.Second/2, 5*time.Second)))
}

// says returns nil if err holds the words.
func says(err error, words string) error {
	if err != nil && strings.Contains(err.Error(), words) {
		return nil
	}
	return fmt.Errorf("got %q", fmt.Sprint(err))
}
