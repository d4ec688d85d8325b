package scenarios

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// These tests are about the share that one call takes out of its batch's reservation.

var (
	sleeper = common.Address{0x51}
	// alarm wakes the sleeper once it has some coin.
	alarm = common.Address{0x52}
)

// sleeperCode does nothing until the alarm is paid, and from then on makes one call.
func sleeperCode(call gt.Tx) []byte {
	const wakesAt = 26
	code := program.New().Op(vm.PUSH20).Append(alarm[:]).Op(vm.BALANCE).Push(wakesAt).Op(vm.JUMPI, vm.STOP, vm.JUMPDEST)
	return code.Mstore(call.Data, 0).Call(nil, call.To, 0, 0, len(call.Data), 0, 0).Bytes()
}

func (w *watched) lostOf(token common.Address) *big.Int {
	w.t.Helper()
	question := ethereum.CallMsg{To: &token, Data: devnet.Calldata("balanceOf(address)", wallet)}
	answer, err := w.node.CallContract(w.t.Context(), question, nil)
	gt.Must(w.t, err)
	return new(big.Int).Sub(dollars(1000), new(big.Int).SetBytes(answer))
}

// A hostile contract settles a signed payment inside the first call. That must not pass for the share of the second.
func TestAPaymentInsideOneCallFreesNothingOfTheNext(t *testing.T) {
	t.Parallel()
	asFile := func(calls ...gt.Tx) any { return foundryFile(calls...) }
	asBatch := func(calls ...gt.Tx) any {
		for i := range calls {
			calls[i].Nonce = nil
		}
		return map[string]any{"from": wallet, "calls": calls}
	}
	for name, tc := range map[string]struct {
		request func(...gt.Tx) any
		stack   string
	}{
		"a file that is seen pending":     {asFile, "ethereum"},
		"a file that is only seen mined":  {asFile, "arbitrum"},
		"a batch that is only seen mined": {asBatch, "arbitrum"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settling := gt.Call(paymentToken, "settle(address,address,uint256,uint256)", wallet, stranger, dollars(50), 1)
			node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{sleeper: sleeperCode(settling)}})
			fund(t, node, paymentToken, "USDC", 6)
			start := watch
			if tc.stack == "arbitrum" {
				start = watchWithoutMempool
			}
			w := start(t, node, fmt.Sprintf("limits: [%s]", limitOn(paymentToken, "per_day: 100")), "")
			payment := gt.Call(paymentToken, transfer, stranger, dollars(50))
			first := w.withNonce(gt.Call(sleeper, "claim()"), 0)
			second := w.withNonce(payment, 1)
			file := w.allowed(tc.request(first, second))
			w.allowed(w.purchase(stranger, 50, 1))

			w.byOther(gt.Tx{To: alarm, Value: common.Big1})
			w.postAndAwait(first)
			if tc.stack == "ethereum" {
				w.awaitState(file, verdict.Pending)
			}
			w.catchUp()
			third := w.withNonce(gt.Call(paymentToken, transfer, stranger, dollars(49)), 1)
			isThirdSafe := w.guard.Check(t, fromWallet(third)).Authorises
			node.Mined(t, second)
			if isThirdSafe {
				node.Mined(t, third)
			}
			if lost := w.lostOf(paymentToken); lost.Cmp(dollars(100)) != 0 {
				t.Errorf("%d units left under a budget of 100 USDC", lost)
			}
		})
	}
}

// A wrapped batch with the same calls is matched to the file. It must not pass for one of the file's transactions.
func TestAWrappedBatchIsNoTransactionOfAFile(t *testing.T) {
	t.Parallel()
	node := funded(t)
	delegate(t, node, devnet.At("Batcher"))
	w := capped(t, node, usdc, "")
	first := w.withNonce(pay(1), 1)
	w.allowed(foundryFile(first, w.withNonce(pay(45), 2)))
	w.allowed(map[string]any{"from": wallet, "calls": []gt.Tx{pay(1), pay(45)}})
	w.allowed(pay(1))
	node.Mined(t, gt.Call(wallet, "executeBatch(address[],bytes[])", []common.Address{usdc, usdc}, [][]byte{pay(1).Data, pay(45).Data}))
	node.Mined(t, first)
	w.catchUp()
	w.pass(expired)
	w.catchUp()
	w.catchUp()
	isThirdSafe := w.guard.Check(t, fromWallet(pay(50))).Authorises
	node.Mined(t, pay(45))
	if isThirdSafe {
		node.Mined(t, pay(50))
	}
	if lost := w.lostOf(usdc); lost.Cmp(dollars(100)) > 0 {
		t.Errorf("%d units left under a budget of 100 USDC", lost)
	}
}
