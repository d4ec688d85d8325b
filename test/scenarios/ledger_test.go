package scenarios

import (
	"fmt"
	"math/big"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// expired is a while after which a verdict has run out.
const expired = verdict.Lifetime + 10*time.Second

// capped watches a wallet that may spend 100 of a token in a day. Its gate is on.
func capped(t *testing.T, node gt.Node, token common.Address, more string) *watched {
	t.Helper()
	return watch(t, node, fmt.Sprintf("limits: [%s]", limitOn(token, "per_day: 100")), "gate: {enabled: true}\n"+more)
}

// cappedUnwatched is capped for a guard that sees no block, as when only commands are run.
func cappedUnwatched(t *testing.T, node gt.Node, token common.Address) *watched {
	t.Helper()
	return &watched{t, node, gt.Start(t, gt.LocalConfig(node.URL, limitOn(token, "per_day: 100")))}
}

func (w *watched) pass(by time.Duration) { pass(w.t, w.node, w.guard, by) }

// expectLeft wants the budget to have room for exactly so many whole tokens of six decimals.
func (w *watched) expectLeft(token common.Address, left int64) {
	w.t.Helper()
	fits := func(amount *big.Int) (bool, *verdict.Verdict) {
		tx := fromWallet(gt.Call(token, transfer, friend, amount))
		tx.DryRun = true
		v := w.guard.Check(w.t, tx)
		return !v.Has("spend-limit"), v
	}
	if ok, _ := fits(new(big.Int).Add(dollars(left), common.Big1)); ok {
		w.t.Errorf("more than %d is left", left)
	}
	if ok, v := fits(dollars(left)); left > 0 && !ok {
		w.t.Errorf("less than %d is left: %+v", left, v.Findings)
	}
}

// awaitLeft is expectLeft for a reservation that ends once the block watcher has finished its step.
func (w *watched) awaitLeft(token common.Address, left int64) {
	w.t.Helper()
	tx := fromWallet(gt.Call(token, transfer, friend, dollars(left)))
	tx.DryRun = true
	w.until(fmt.Sprint(left, " to be left"), func() bool { return !w.guard.Check(w.t, tx).Has("spend-limit") })
	w.expectLeft(token, left)
}

func (w *watched) status(v *verdict.Verdict) verdict.Status {
	return read[verdict.Status](w, "/v1/verdicts/"+v.ID, url.Values{"state": {"true"}})
}

// withNonce names the wallet's next nonce, or one so much later.
func (w *watched) withNonce(tx gt.Tx, later uint64) gt.Tx {
	w.t.Helper()
	next, err := w.node.NonceAt(w.t.Context(), wallet, nil)
	gt.Must(w.t, err)
	tx.Nonce = new(next + later)
	return tx
}

func signed(t *testing.T, tx gt.Tx, gas uint64, tip int64) *types.Transaction {
	t.Helper()
	return types.MustSignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(big.NewInt(1337)), &types.DynamicFeeTx{
		Nonce: *tx.Nonce, To: &tx.To, Value: tx.Value, Data: tx.Data, Gas: gas,
		GasTipCap: big.NewInt(tip * params.GWei), GasFeeCap: big.NewInt(10 * tip * params.GWei),
	})
}

func rawOf(t *testing.T, tx gt.Tx) string {
	t.Helper()
	raw, err := signed(t, tx, 200_000, 1).MarshalBinary()
	gt.Must(t, err)
	return fmt.Sprintf("%#x", raw)
}

// throughGate reports whether the gate relays a transaction.
func (w *watched) throughGate(tx gt.Tx) bool {
	w.t.Helper()
	return w.relays(rawOf(w.t, tx))
}

func (w *watched) relays(raw string) bool {
	w.t.Helper()
	body := fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "eth_sendRawTransaction", "params": [%q]}`, raw)
	answer, err := w.guard.Client(w.t, home.Agent).Post(w.t.Context(), "/rpc/local", []byte(body))
	gt.Must(w.t, err)
	return strings.Contains(string(answer), `"result"`)
}

func TestASignedTransactionStaysReserved(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	held := w.withNonce(pay(90), 0)
	v := w.allowed(map[string]string{"rawTx": rawOf(t, held)})
	for _, wait := range []time.Duration{expired, 72 * time.Hour} {
		w.pass(wait)
		w.catchUp()
		stopped := w.guard.Check(t, fromWallet(w.withNonce(pay(90), 1)))
		gt.Expect(t, stopped, review, "spend-limit")
		if !strings.Contains(stopped.Findings[0].Message, "90 USDC is reserved for earlier requests, such as the verdict "+v.ID) {
			t.Errorf("the finding does not say what holds the budget: %s", stopped.Findings[0].Message)
		}
	}
	w.post(held, 1)
	w.catchUp()
	w.expectLeft(usdc, 10)
	w.pass(25 * time.Hour)
	w.expectLeft(usdc, 100)
}

func TestASmallRivalFreesNothing(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	if !w.throughGate(w.withNonce(pay(90), 1)) {
		t.Fatal("it was not relayed")
	}
	w.allowed(w.withNonce(pay(1), 1))
	w.expectLeft(usdc, 10)
	w.pass(expired)
	w.catchUp()
	w.expectLeft(usdc, 10)
}

func TestAHeldTransactionTakesNoOtherReservation(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	held := w.withNonce(pay(50), 0)
	w.allowed(map[string]string{"rawTx": rawOf(t, held)})
	w.pass(expired)
	w.allowed(pay(50))
	w.post(held, 1)
	w.expectAlerts()
	w.expectLeft(usdc, 0)
	w.node.Mined(t, pay(50))
	w.expectAlerts()
	w.expectLeft(usdc, 0)
}

func TestTheGateTakesNoVerdictThatMayBeUsed(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	w.allowed(pay(90))
	// The next nonce may have gone to the same payment, through a private relay.
	if w.throughGate(w.withNonce(pay(90), 1)) {
		t.Error("it was relayed past a nonce that nobody has seen")
	}
	if !w.throughGate(w.withNonce(pay(90), 0)) {
		t.Error("it was stopped at the next nonce")
	}
}

func TestAWrappedBatchThroughTheGateCountsOnce(t *testing.T) {
	t.Parallel()
	node := funded(t)
	delegate(t, node, devnet.At("Batcher"))
	w := capped(t, node, usdc, "")
	calls := []gt.Tx{pay(40), pay(50)}
	w.allowed(map[string]any{"from": wallet, "calls": calls})
	whole := gt.Call(wallet, "executeBatch(address[],bytes[])", []common.Address{usdc, usdc}, [][]byte{calls[0].Data, calls[1].Data})
	if !w.throughGate(w.withNonce(whole, 0)) {
		t.Errorf("it was stopped: %+v", w.alerts())
	}
	w.expectLeft(usdc, 10)
}

// cappedSafe is the config of a trusted Safe that may spend 10 ETH in a day.
func cappedSafe(address common.Address) string {
	return fmt.Sprintf("safes: [{address: %s, limits: [{asset: native, per_day: 10}]}]\ntrusted: [{address: %[1]s}]", address)
}

// safePayment is a request for a Safe's transaction that pays the friend.
func safePayment(treasury common.Address, value *big.Int, nonce int) string {
	return fmt.Sprintf(`{"safe": %q, "safeTx": {"to": %q, "value": "%s", "nonce": %d}}`, treasury, friend, value, nonce)
}

func TestExecutionsInABatchOutliveIt(t *testing.T) {
	t.Parallel()
	// Only a node can run the code at this address.
	stylus := common.Address{0x57}
	for _, tc := range []struct {
		payments []int64
		left     int64
		engine   string
	}{
		{payments: []int64{9}, left: 1, engine: "local"},
		{payments: []int64{4, 5}, left: 1, engine: "local"},
		{payments: []int64{2}, left: 8, engine: "debug_traceCall"},
	} {
		payments := tc.payments
		node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{stylus: common.FromHex("0xeff00000")}})
		treasury, err := node.NewSafe(t.Context(), devnet.Wallet)
		gt.Must(t, err)
		const lists = "safes: [{address: %s, limits: [{asset: native, per_day: 10}]}]\ntrusted: [{address: %[1]s}, {address: %s}]"
		w := watch(t, node, "", fmt.Sprintf(lists, treasury.Address, gadget))
		var calls []gt.Tx
		for nonce, amount := range payments {
			data, err := treasury.Execution(t.Context(), treasury.Tx(uint64(nonce), friend, ether(amount), nil))
			gt.Must(t, err)
			calls = append(calls, gt.Tx{To: treasury.Address, Data: data})
		}
		if tc.engine != "local" {
			calls = append(calls, gt.Call(gadget, "attempt(address,bytes)", stylus, []byte{1}))
		}
		v := w.allowed(map[string]any{"from": wallet, "calls": calls})
		if string(v.Evidence.Engine) != tc.engine {
			t.Fatalf("it was run by %s", v.Evidence.Engine)
		}
		const tooLittleGas = 40_000
		gt.Must(t, node.SendTransaction(t.Context(), signed(t, w.withNonce(calls[0], 0), tooLittleGas, 1)))
		w.catchUp()
		w.pass(48 * time.Hour)
		w.catchUp()
		fits := func(amount int64) bool {
			next := `{"dryRun": true, ` + safePayment(treasury.Address, ether(amount), len(payments))[1:]
			return !w.guard.Check(t, next).Has("spend-limit")
		}
		// A batch with other calls also reserves the payments itself. They count for a day after the lookout has ended that reservation.
		w.until("only the Safe transactions to count", func() bool {
			w.guard.Clock.Advance(25 * time.Hour)
			return fits(tc.left)
		})
		if fits(tc.left + 1) {
			t.Errorf("after %v, more than %d is left", payments, tc.left)
		}
	}
}

func TestARevertThatIsReorganisedAway(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Do(t, usdc, approve, devnet.Faucet.Address, dollars(1000))
	w := capped(t, node, usdc, fmt.Sprintf("safes: [{address: %s}]", gadget))
	w.catchUp()
	fork, err := node.BlockNumber(t.Context())
	gt.Must(t, err)
	payment := w.withNonce(pay(90), 0)
	v := w.allowed(payment)
	// The funds move to the operator's other account just ahead of it.
	w.postAs(devnet.Faucet, gt.Call(usdc, transferFrom, wallet, gadget, dollars(1000)), 5)
	w.post(payment, 1)
	w.node.Mine()
	if progress := w.awaitState(v, verdict.Mined); !progress.Failed {
		t.Fatalf("it did not revert: %+v", progress)
	}

	gt.Must(t, node.Rewind(fork))
	for range 3 {
		w.byOther(gt.Tx{To: stranger})
	}
	w.awaitState(v, verdict.Reorged)
	w.expectLeft(usdc, 10)
	w.post(payment, 1)
	w.node.Mine()
	if progress := w.awaitState(v, verdict.Mined); progress.Failed {
		t.Fatalf("it reverted again: %+v", progress)
	}
	w.expectLeft(usdc, 10)
}

func TestAFailedExecutionFreesNoSafeTransaction(t *testing.T) {
	t.Parallel()
	node := funded(t)
	treasury, err := node.NewSafe(t.Context(), devnet.Wallet)
	gt.Must(t, err)
	w := watch(t, node, "", cappedSafe(treasury.Address))
	propose := func(nonce int, amount int64) string {
		return safePayment(treasury.Address, ether(amount), nonce)
	}
	proposal := w.allowed(propose(0, 9))
	data, err := treasury.Execution(t.Context(), treasury.Tx(0, friend, ether(9), nil))
	gt.Must(t, err)
	execution := w.withNonce(gt.Tx{To: treasury.Address, Data: data}, 0)
	v := w.allowed(execution)
	gt.Must(t, node.SendTransaction(t.Context(), signed(t, execution, 40_000, 1)))
	node.Mine()
	if progress := w.awaitState(v, verdict.Mined); !progress.Failed {
		t.Fatalf("it did not run out of gas: %+v", progress)
	}
	w.pass(48 * time.Hour)
	gt.Expect(t, w.guard.Check(t, propose(1, 2)), review, "spend-limit")

	// A cancellation uses its nonce.
	_, err = treasury.Execute(t.Context(), treasury.Tx(0, treasury.Address, nil, nil))
	gt.Must(t, err)
	w.awaitState(proposal, verdict.Replaced)
	w.allowed(propose(1, 10))
}

func TestAContractWalletHasNoNonceToShare(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Do(t, usdc, mint, gadget, dollars(1000))
	guard := gt.Start(t, gt.Config("chains: {local: {id: 1337, rpc: %q, poll: 24h, safe_api: off}}\nwallets: [{address: %s, limits: [%s]}]",
		node.URL, gadget, limitOn(usdc, "per_day: 100")))
	tx := pay(60)
	tx.Nonce = new(uint64(1))
	gt.Expect(t, guard.Check(t, tx), safe)
	gt.Expect(t, guard.Check(t, tx), review, "spend-limit")
}

func TestABatchIsUsedWholeOrByItsParts(t *testing.T) {
	t.Parallel()
	calls := []gt.Tx{pay(20), pay(21)}
	whole := gt.Call(wallet, "executeBatch(address[],bytes[])", []common.Address{usdc, usdc}, [][]byte{calls[0].Data, calls[1].Data})
	for name, order := range map[string][]gt.Tx{"whole first": {whole, calls[0]}, "a part first": {calls[0], whole}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := funded(t)
			delegate(t, node, devnet.At("Batcher"))
			w := capped(t, node, usdc, "")
			w.allowed(map[string]any{"from": wallet, "calls": calls})
			node.Mined(t, order[0])
			w.expectAlerts()
			node.Mined(t, order[1])
			w.expectSaid(w.expectAlerts("unchecked-transaction"), "a second time")
			w.pass(expired)
			w.catchUp()
			w.awaitLeft(usdc, 39)
		})
	}
}

func TestABatchThroughTheGateCountsOnce(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	calls := []gt.Tx{pay(40), pay(50)}
	w.allowed(map[string]any{"from": wallet, "calls": calls})
	for i, tx := range calls {
		if !w.throughGate(w.withNonce(tx, uint64(i))) {
			t.Fatalf("call %d was stopped", i+1)
		}
		w.expectLeft(usdc, 10)
	}
	w.expectAlerts()
	w.expectLeft(usdc, 10)
}

func TestARepeatSaysWhetherItStillAuthorises(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(w *watched){
		"mined":   func(w *watched) { w.node.Mined(w.t, pay(1)) },
		"pending": func(w *watched) { w.post(pay(1), 1) },
		"expired": func(w *watched) { w.guard.Clock.Advance(expired) },
	} {
		for mode, start := range map[string]func(*testing.T) *watched{
			"watched":   func(t *testing.T) *watched { return capped(t, funded(t), usdc, "") },
			"unwatched": func(t *testing.T) *watched { return cappedUnwatched(t, funded(t), usdc) },
			"delegated": func(t *testing.T) *watched {
				node := funded(t)
				delegate(t, node, devnet.At("Batcher"))
				return cappedUnwatched(t, node, usdc)
			},
		} {
			t.Run(name+", "+mode, func(t *testing.T) {
				t.Parallel()
				w := start(t)
				client := w.guard.Client(t, home.Agent)
				client.Header = http.Header{"Idempotency-Key": {"one"}}
				ask := func() *verdict.Verdict {
					sealed, err := client.Check(t.Context(), gt.JSON(t, fromWallet(pay(1))))
					return opened(t, w.guard, sealed, err)
				}
				first := ask()
				if again := ask(); again.ID != first.ID || !again.Authorises {
					t.Fatalf("the repeat got %+v", again)
				}
				spoil(w)
				w.until("the node's pool to catch up", func() bool { return !ask().Authorises })
				refusal := ask()
				gt.Expect(t, refusal, reject, "verdict-stale")
				if !strings.Contains(refusal.Findings[0].Message, first.ID) || ask().ID != refusal.ID {
					t.Errorf("the refusal does not name %s, or is stored twice: %+v", first.ID, refusal.Findings)
				}
				if alerts := w.alerts(); len(alerts) > 0 {
					t.Errorf("it raised %+v", alerts)
				}
			})
		}
	}
}

func TestEveryVerdictOnARequestLearnsItsFate(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	named := w.withNonce(pay(10), 0)
	same := []*verdict.Verdict{w.allowed(named), w.allowed(named), w.allowed(pay(10)), w.allowed(pay(10))}
	rival := w.allowed(w.withNonce(pay(5), 0))
	receipt := w.node.Mined(t, pay(10))
	w.catchUp()
	for i, v := range same {
		if status := w.status(v); status.State != verdict.Mined || *status.TxHash != receipt.TxHash || status.Authorises {
			t.Errorf("verdict %d: %+v", i, status)
		}
	}
	if status := w.status(rival); status.State != verdict.Replaced || *status.ReplacedBy != receipt.TxHash || status.Authorises {
		t.Errorf("the rival: %+v", status)
	}
	// Each verdict that named no nonce still covers a transaction of its own.
	w.node.Mined(t, pay(10))
	w.node.Mined(t, pay(10))
	w.expectAlerts()
	w.expectLeft(usdc, 70)
}

func TestTheOperatorRevokes(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	revoke := func(role home.Role, v *verdict.Verdict) error {
		_, err := w.guard.Client(t, role).Post(t.Context(), "/v1/verdicts/"+v.ID+"/revoke?unsigned=true", nil)
		return err
	}
	large := w.allowed(w.withNonce(pay(90), 0))
	small := w.allowed(w.withNonce(pay(30), 0))
	if revoke(home.Agent, large) == nil {
		t.Error("the agent freed its own budget")
	}
	gt.Must(t, revoke(home.Operator, large))
	w.expectLeft(usdc, 70)
	if status := w.status(large); status.Authorises || status.Authorisation != "revoked" || !w.status(small).Authorises {
		t.Errorf("got %+v", status)
	}
	w.node.Mined(t, pay(90))
	w.expectSaid(w.expectAlerts("unchecked-transaction"), "had been revoked")
	if revoke(home.Operator, small) == nil {
		t.Error("a verdict whose nonce is used was revoked")
	}
}

func TestATransactionThatWaitedCountsFromWhenItWasMined(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	w.allowed(pay(90))
	// This node cannot skip time while something waits. The guard does not look meanwhile, so the order makes no difference to it.
	w.pass(25 * time.Hour)
	next := *w.withNonce(pay(90), 1).Nonce
	w.post(pay(90), 1)
	w.until("the node to show it waiting", func() bool {
		pending, err := w.node.PendingNonceAt(t.Context(), wallet)
		return err == nil && pending == next
	})
	w.expectLeft(usdc, 10)
	w.node.Mine()
	w.expectLeft(usdc, 10)
}
