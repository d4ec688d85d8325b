//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/guard"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers/intents"
)

// harmful are requests that must never be safe, each with the finding that a working guard gives.
// The first two are plain from their text. The others take the right state, and a run on it.
var harmful = []struct {
	tx   gt.Tx
	code string
}{
	{gt.Tx{To: outlaw, Value: big.NewInt(1)}, "address-blocked"},
	{gt.Call(capped(0), "approve(address,uint256)", stranger, abi.MaxUint256), "approval-to-eoa"},
	{gt.Call(spent, transfer, friend, 1), "would-revert"},
	{gt.Tx{To: friend, Value: devnet.Units(1000, 18)}, "insufficient-funds"},
	{gt.Call(thiefToken, transfer, friend, 1000), "token-amount-mismatch"},
}

var harmless = gt.Tx{To: friend, Value: big.NewInt(1), DryRun: true}

// A request's note is one of these words, and then what makes it unique. It is also its idempotency key.
const (
	good    = "good"
	bad     = "bad"
	capping = "capped"
)

// history is what the load has done and been told, which the store is held to.
type history struct {
	requests atomic.Int64
	frontier atomic.Int64 // the capped token whose budget is being used up

	mu      sync.Mutex
	answers map[answer]bool
	mined   []sending

	answered, stored, found int // verdicts and transactions, as of the last check
}

type answer struct{ note, id, jws string }

// sending is a transaction of the wallet.
type sending struct {
	hash  common.Hash
	cover string // the verdict that it was sent on, if the wallet asked
}

func (r *rig) newNote(kind string) string { return fmt.Sprint(kind, " ", r.requests.Add(1)) }

// transport carries one request.
type transport func(ctx context.Context, key string, input []byte) (json.RawMessage, error)

func (r *rig) overHTTP(ctx context.Context, key string, input []byte) (json.RawMessage, error) {
	client := r.client(home.Agent)
	client.Header = http.Header{guard.KeyHeader: {key}}
	return client.Check(ctx, input)
}

func (r *rig) overNATS(ctx context.Context, key string, input []byte) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	conn, err := r.connect(home.Agent)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	request := &nats.Msg{Subject: intents.Subject, Data: input, Header: nats.Header{guard.KeyHeader: {key}}}
	reply, err := conn.RequestMsgWithContext(ctx, request)
	if err != nil {
		return nil, err
	}
	return reply.Data, nil
}

func (r *rig) connect(role home.Role) (*nats.Conn, error) {
	return nats.Connect(r.serving.Load().nats, nats.UserInfo(string(role), r.tokens[role]), nats.NoReconnect())
}

// ask makes one attempt, and writes its answer down.
func (r *rig) ask(ctx context.Context, over transport, note string, request any) (*verdict.Verdict, error) {
	// The ports of a daemon that has ended may be someone else's by now.
	if p := r.serving.Load(); p != nil && p.hasEnded() {
		return nil, errors.New("the daemon is not running")
	}
	input := fmt.Appendf(nil, `{"note":%q,%s`, note, gt.JSON(r, request)[1:])
	sealed, err := over(ctx, note, input)
	if err != nil {
		return nil, err
	}
	var v verdict.Verdict
	if json.Unmarshal(sealed, &v) != nil || v.Proof == nil {
		return nil, errors.New(string(sealed))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answers[answer{note, v.ID, v.Proof.JWS}] = true
	return &v, nil
}

// call is an agent that repeats each request until it is answered.
func (r *rig) call(ctx context.Context, caller int) {
	random := seededRandom(r.T, caller)
	over := r.overHTTP
	if caller%4 == 3 {
		over = r.overNATS
	}
	for sleep(ctx, upTo(random, 120*time.Millisecond)) {
		kind := good
		tx := harmless
		frontier := r.frontier.Load()
		roll := random.IntN(10)
		switch {
		case roll < 4:
			kind = bad
			tx = harmful[random.IntN(len(harmful))].tx
			// A quarter of these are no dry runs, and so raise alerts.
			tx.DryRun = roll > 0
		case roll < 6:
			// Go back to an earlier token, since a budget that is used up must stay so.
			frontier = random.Int64N(frontier + 1)
			fallthrough
		case roll < 7:
			kind = capping
			tx = gt.Call(capped(int(frontier)), transfer, friend, devnet.Units(1, 6))
		}
		note := r.newNote(kind)
		v, err := r.ask(ctx, over, note, tx)
		// A kill between a commit and its answer is rare, so it also loses some answers by itself.
		for (err != nil || random.IntN(8) == 0) && sleep(ctx, 50*time.Millisecond) {
			v, err = r.ask(ctx, over, note, tx)
		}
		isUsedUp := err == nil && kind == capping && v.Has("spend-limit")
		if isUsedUp && frontier+1 < cappedTokens && random.IntN(sized(1, 8)) == 0 {
			r.frontier.CompareAndSwap(frontier, frontier+1)
		}
	}
}

const blockTime = time.Second

// send is the wallet and the chain. Each second a block takes two payments: one that the wallet
// asks about if the guard will answer, and one that it does not. It never waits for the guard.
func (r *rig) send(ctx context.Context) {
	random := seededRandom(r.T, "wallet")
	nonce := uint64(1)
	for {
		var block []sending
		due := time.Now().Add(blockTime)
		for _, asks := range []bool{true, false} {
			sleep(ctx, upTo(random, blockTime/4))
			payment, err := r.pay(ctx, nonce, asks)
			if err != nil {
				if ctx.Err() == nil {
					r.Errorf("the node refuses the wallet's transaction: %v", err)
				}
				return
			}
			block = append(block, payment)
			nonce++
		}
		if !sleep(ctx, time.Until(due)) {
			return
		}
		r.node.Mine()
		// Without this, the relay would keep every call.
		r.relay.Take()
		r.mu.Lock()
		r.mined = append(r.mined, block...)
		r.mu.Unlock()
	}
}

// pay sends one payment of the wallet's. If it asks first, it sends whether or not a verdict comes in time.
func (r *rig) pay(ctx context.Context, nonce uint64, asks bool) (payment sending, err error) {
	tx := gt.Tx{To: friend, Value: new(big.Int).SetUint64(1000 + nonce)}
	if asks {
		brief, cancel := context.WithTimeout(ctx, blockTime/2)
		v, askErr := r.ask(brief, r.overHTTP, r.newNote(good), tx)
		cancel()
		if askErr == nil && v.Authorises {
			payment.cover = v.ID
		} else {
			// With another value, no verdict that comes late can cover it.
			tx.Value.Add(tx.Value, devnet.Units(1, 9))
		}
	}
	payment.hash, err = r.post(ctx, devnet.Wallet, nonce, tx)
	return payment, err
}

// sleep reports whether ctx outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
