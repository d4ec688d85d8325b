package scenarios

import (
	"fmt"
	"math/big"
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

// These tests are about a transaction that is seen late, or in another form, while a like verdict is live.

// payIfSafe asks for a payment, and makes it if it is allowed.
func (w *watched) payIfSafe(amount int64) {
	w.t.Helper()
	if w.guard.Check(w.t, fromWallet(pay(amount))).Authorises {
		w.node.Mined(w.t, pay(amount))
	}
}

// useLastAndExpectWithinBudget makes the payment of a live verdict, and wants no more than 100 to have left.
func (w *watched) useLastAndExpectWithinBudget(last *verdict.Verdict, payment gt.Tx) {
	w.t.Helper()
	if !w.guard.Clock.Now().Before(last.ExpiresAt) {
		w.t.Fatal("the last verdict has expired")
	}
	w.node.Mined(w.t, payment)
	if lost := w.lostOf(usdc); lost.Cmp(dollars(100)) > 0 {
		w.t.Errorf("%d units left under a budget of 100 USDC", lost)
	}
}

// payTwiceMoreWithOneSeenLate follows a payment of 30 with two like ones, and tries to fit 40 more between those.
func (w *watched) payTwiceMoreWithOneSeenLate() {
	w.t.Helper()
	w.allowed(pay(30))
	w.guard.Clock.Advance(4 * time.Minute)
	last := w.allowed(pay(30))
	// The second payment is sent in its verdict's last moment, and so the guard sees it pending only after that.
	w.guard.Clock.Advance(70 * time.Second)
	w.post(pay(30), 1)
	w.awaitState(last, verdict.Pending)
	w.catchUp()
	gt.Must(w.t, w.node.MineAfter(expired))
	w.catchUp()
	w.catchUp()
	w.payIfSafe(40)
	w.useLastAndExpectWithinBudget(last, pay(30))
}

// The first payment is sent in its verdict's last moment, and so the guard sees it pending only after that.
func TestAPaymentThatWasSeenLateFreesNothingOfTheNext(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	first := w.allowed(pay(45))
	w.guard.Clock.Advance(expired)
	w.post(pay(45), 1)
	w.awaitState(first, verdict.Pending)
	second := w.allowed(pay(45))
	w.catchUp()
	w.catchUp()
	w.payIfSafe(55)
	w.useLastAndExpectWithinBudget(second, pay(45))
}

// The chain passes over an authorisation with no signature, so the transaction looks like the plain payment.
func TestAnUnsignedAuthorisationFreesNothingOfALikePayment(t *testing.T) {
	t.Parallel()
	for name, namesNonce := range map[string]bool{"with a nonce": true, "with no nonce": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			batcher := devnet.At("Batcher")
			w := capped(t, funded(t), usdc, "trusted: [{delegate: true, address: "+batcher.Hex()+"}]")
			payment := w.withNonce(pay(45), 0)
			request := map[string]any{
				"from": wallet, "to": usdc, "data": payment.Data,
				"authorizationList": []any{map[string]any{"chainId": 1337, "address": batcher, "nonce": *payment.Nonce + 1}},
			}
			if namesNonce {
				request["nonce"] = *payment.Nonce
			}
			w.allowed(request)
			w.pass(4 * time.Minute)
			second := w.allowed(pay(45))
			chainID := uint256.NewInt(1337)
			tx := types.MustSignNewTx(devnet.Wallet.Key, types.LatestSignerForChainID(big.NewInt(1337)), &types.SetCodeTx{
				ChainID: chainID, Nonce: *payment.Nonce, To: usdc, Data: payment.Data, Gas: 200_000,
				AuthList:  []types.SetCodeAuthorization{{ChainID: *chainID, Address: batcher, Nonce: *payment.Nonce + 1}},
				GasTipCap: uint256.NewInt(params.GWei), GasFeeCap: uint256.NewInt(10 * params.GWei),
			})
			gt.Must(t, w.node.SendTransaction(t.Context(), tx))
			w.catchUp()
			w.pass(70 * time.Second)
			w.catchUp()
			w.catchUp()
			w.payIfSafe(55)
			w.useLastAndExpectWithinBudget(second, pay(45))
		})
	}
}

// The first verdict's reservation stands in for the last one's, and is then taken by the second one's transaction.
func TestAStandInPassesItsDeadlineToALaterVerdict(t *testing.T) {
	t.Parallel()
	node := funded(t)
	delegate(t, node, devnet.At("Batcher"))
	w := capped(t, node, usdc, "")
	wrapped := gt.Call(wallet, "executeBatch(address[],bytes[])", []common.Address{usdc}, [][]byte{pay(30).Data})
	w.allowed(pay(30))
	w.allowed(pay(30))
	w.pass(4 * time.Minute)
	last := w.allowed(wrapped)
	node.Mined(t, wrapped)
	w.catchUp()
	node.Mined(t, pay(30))
	w.catchUp()
	w.pass(70 * time.Second)
	w.catchUp()
	w.catchUp()
	w.payIfSafe(40)
	w.useLastAndExpectWithinBudget(last, wrapped)
}

// The first payment is seen pending with no verdict, and is mined while the verdict on the second is live.
func TestAPaymentThatWasSeenUncoveredFreesNothingOfTheNext(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	gt.Must(t, w.node.MineAfter(expired))
	hash := w.post(pay(45), 1)
	w.until("it to be seen", func() bool { return len(w.verdictsOn(hash, verdict.FromMempool)) > 0 })
	w.guard.Clock.Advance(expired)
	w.awaitLeft(usdc, 55)
	second := w.allowed(pay(45))
	w.catchUp()
	w.awaitState(second, verdict.Mined)
	w.catchUp()
	w.payIfSafe(55)
	w.useLastAndExpectWithinBudget(second, pay(45))
}

// A wallet need not add an optional suffix, so the batch's call looks like the plain payment.
func TestASuffixThatIsLeftOutFreesNothingOfALikePayment(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	suffix := map[string]any{"dataSuffix": map[string]any{"value": "0x1234", "optional": true}}
	w.allowed(map[string]any{"from": wallet, "calls": []gt.Tx{pay(45)}, "capabilities": suffix})
	w.pass(4 * time.Minute)
	second := w.allowed(pay(45))
	w.node.Mined(t, pay(45))
	w.catchUp()
	w.pass(70 * time.Second)
	w.catchUp()
	w.catchUp()
	w.payIfSafe(55)
	w.useLastAndExpectWithinBudget(second, pay(45))
}

// The batch's call is mined with its suffix, so nothing is left of its reservation that could stand in for the last verdict's.
func TestAUsedBatchStandsInForNoLikePayment(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	suffix := map[string]any{"dataSuffix": map[string]any{"value": "0x1234", "optional": true}}
	w.allowed(map[string]any{"from": wallet, "calls": []gt.Tx{pay(30)}, "capabilities": suffix})
	w.node.Mined(t, gt.Tx{To: usdc, Data: append(pay(30).Data, 0x12, 0x34)})
	w.catchUp()
	w.payTwiceMoreWithOneSeenLate()
}

// The first payout lacks its suffix and leaves no log, so only its batch's reservation counts it.
func TestAReservationThatCountsAnUnseenPayoutStandsInForNoOther(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Mined(t, gt.Tx{To: gadget, Value: ether(50)})
	trusted := fmt.Sprintf("trusted: [{address: %s}, {address: %s}]", gadget, friend)
	w := watchWithoutMempool(t, node, "limits: [{asset: native, per_day: 10}]", trusted)
	before := w.coinOfFriend()
	payout := gt.Call(gadget, "sweep(address,uint256)", friend, ether(3))
	suffix := map[string]any{"dataSuffix": map[string]any{"value": "0x1234", "optional": true}}
	w.allowed(map[string]any{"from": wallet, "calls": []gt.Tx{payout}, "capabilities": suffix})
	node.Mined(t, payout)
	w.catchUp()
	w.allowed(payout)
	// This node cannot skip time while something waits, so the chain's clock moves first.
	gt.Must(t, node.MineAfter(expired))
	w.postAndAwait(payout)
	w.guard.Clock.Advance(expired)
	w.allowed(payout)
	w.catchUp()
	w.catchUp()
	w.catchUp()
	w.payCoinIfSafe(4)
	node.Mined(t, payout)
	w.expectFriendGained(before, 9)
}
