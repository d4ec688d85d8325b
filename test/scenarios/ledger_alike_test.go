package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// These tests are about two verdicts on like payments that name no nonce. A transaction does not say which of them it uses.

// cappedWithoutMempool is capped for a guard that learns of a transaction only when it is mined, as on a rollup.
func cappedWithoutMempool(t *testing.T, node gt.Node) *watched {
	t.Helper()
	return watchWithoutMempool(t, node, fmt.Sprintf("limits: [%s]", limitOn(usdc, "per_day: 100")), "")
}

func watchWithoutMempool(t *testing.T, node gt.Node, walletKeys, more string) *watched {
	t.Helper()
	_, err := node.Send(t.Context(), devnet.Faucet, heartbeat.Address, ether(1), nil)
	gt.Must(t, err)
	config := watchingConfig(node, walletKeys, more)
	w := &watched{t, node, gt.Start(t, strings.Replace(config, "poll:", "stack: arbitrum, poll:", 1))}
	w.catchUp()
	return w
}

// postAndAwait returns once the node shows the transaction waiting.
func (w *watched) postAndAwait(tx gt.Tx) {
	w.t.Helper()
	next := *w.withNonce(tx, 1).Nonce
	w.post(tx, 1)
	w.until("the node to show it waiting", func() bool {
		pending, err := w.node.PendingNonceAt(w.t.Context(), wallet)
		return err == nil && pending == next
	})
}

// expectReservedUntilExpiry wants a verdict on 45 of the 100 to count beside a first payment of 45 for as long as it is live.
func (w *watched) expectReservedUntilExpiry(second *verdict.Verdict) {
	w.t.Helper()
	// The second round starts only once the watcher has reported the first as done.
	w.catchUp()
	w.catchUp()
	if !w.guard.Clock.Now().Before(second.ExpiresAt) {
		w.t.Fatal("the second verdict has expired")
	}
	w.expectLeft(usdc, 10)
	w.pass(expired)
	w.catchUp()
	w.awaitLeft(usdc, 55)
}

func TestASlowPaymentFreesNothingOfTheNext(t *testing.T) {
	t.Parallel()
	w := cappedWithoutMempool(t, funded(t))
	w.allowed(pay(45))
	// This node cannot skip time while something waits, so the chain's clock moves first.
	gt.Must(t, w.node.MineAfter(expired))
	w.postAndAwait(pay(45))
	w.guard.Clock.Advance(expired)
	w.expectReservedUntilExpiry(w.allowed(pay(45)))
}

func TestAFeeBumpFreesNothingOfTheNextPayment(t *testing.T) {
	t.Parallel()
	w := cappedWithoutMempool(t, funded(t))
	w.allowed(pay(45))
	gt.Must(t, w.node.MineAfter(expired))
	bump := w.withNonce(pay(45), 0)
	w.postAndAwait(bump)
	w.guard.Clock.Advance(4 * time.Minute)
	second := w.allowed(pay(45))
	w.allowed(bump)
	if !w.status(second).Authorises {
		t.Error("the bump has used up the verdict on the next payment")
	}
	w.guard.Clock.Advance(70 * time.Second)
	w.expectReservedUntilExpiry(second)
}

func TestAWrappedPaymentFreesNothingOfTheNext(t *testing.T) {
	t.Parallel()
	node := funded(t)
	delegate(t, node, devnet.At("Batcher"))
	w := capped(t, node, usdc, "")
	w.allowed(pay(45))
	w.pass(4 * time.Minute)
	second := w.allowed(map[string]any{"from": wallet, "calls": []gt.Tx{pay(45)}})
	node.Mined(t, gt.Call(wallet, "executeBatch(address[],bytes[])", []common.Address{usdc}, [][]byte{pay(45).Data}))
	w.catchUp()
	w.pass(70 * time.Second)
	w.expectReservedUntilExpiry(second)
}

// The wrapper has the nonce that the first verdict named, so it is that verdict's transaction, and the second is still unused.
func TestAWrappedPaymentThatNamedItsNonceFreesNothingOfTheNext(t *testing.T) {
	t.Parallel()
	asItIs := func(w *watched) any { return w.withNonce(pay(45), 0) }
	inAFile := func(w *watched) any { return foundryFile(w.withNonce(pay(45), 0), w.withNonce(pay(1), 1)) }
	asWrapper := gt.Call(wallet, "executeBatch(address[],bytes[])", []common.Address{usdc}, [][]byte{pay(45).Data})
	for name, tc := range map[string]struct {
		first  func(*watched) any
		second gt.Tx
	}{
		"a transaction":                   {asItIs, pay(45)},
		"a file":                          {inAFile, pay(45)},
		"a transaction, then its wrapper": {asItIs, asWrapper},
		"a file, then the wrapper":        {inAFile, asWrapper},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := funded(t)
			delegate(t, node, devnet.At("Batcher"))
			w := capped(t, node, usdc, "")
			w.allowed(tc.first(w))
			second := w.allowed(tc.second)
			node.Mined(t, asWrapper)
			node.Mined(t, pay(1))
			w.catchUp()
			w.catchUp()
			w.payIfSafe(54)
			w.useLastAndExpectWithinBudget(second, tc.second)
		})
	}
}

// The wrapper carries the first verdict's authorisation, so the second verdict, which has none, is still unused.
func TestAWrappedPaymentWithAnAuthorisationFreesNothingOfTheNext(t *testing.T) {
	t.Parallel()
	for name, namesNonce := range map[string]bool{"with a nonce": true, "with no nonce": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			batcher := devnet.At("Batcher")
			node := funded(t)
			delegate(t, node, batcher)
			w := capped(t, node, usdc, "trusted: [{delegate: true, address: "+batcher.Hex()+"}]")
			payment := w.withNonce(pay(45), 0)
			chainID := uint256.NewInt(node.ChainID)
			unsigned := types.SetCodeAuthorization{ChainID: *chainID, Address: batcher, Nonce: *payment.Nonce + 1}
			authorisation, err := types.SignSetCode(devnet.Wallet.Key, unsigned)
			gt.Must(t, err)
			request := map[string]any{"from": wallet, "to": usdc, "data": payment.Data, "authorizationList": []any{authorisation}}
			if namesNonce {
				request["nonce"] = *payment.Nonce
			}
			w.allowed(request)
			w.pass(4 * time.Minute)
			second := w.allowed(pay(45))
			wrapper := gt.Call(wallet, "executeBatch(address[],bytes[])", []common.Address{usdc}, [][]byte{payment.Data})
			tx := types.MustSignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(chainID.ToBig()), &types.SetCodeTx{
				ChainID: chainID, Nonce: *payment.Nonce, To: wallet, Data: wrapper.Data, Gas: 200_000,
				AuthList:  []types.SetCodeAuthorization{authorisation},
				GasTipCap: uint256.NewInt(params.GWei), GasFeeCap: uint256.NewInt(10 * params.GWei),
			})
			gt.Must(t, node.SendTransaction(t.Context(), tx))
			w.catchUp()
			w.pass(70 * time.Second)
			w.catchUp()
			w.catchUp()
			w.payIfSafe(55)
			w.useLastAndExpectWithinBudget(second, pay(45))
		})
	}
}
