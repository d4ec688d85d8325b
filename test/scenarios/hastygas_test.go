package scenarios

import (
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
	"github.com/clearwatch/clearwatch/verdict"
)

// A wallet that does not wait for its earlier transactions has the node estimate a call without them.
// This contract is cheap once it has been paid, and demands ten million gas until then.
func TestACallIsAlsoEstimatedWithoutThoseBeforeIt(t *testing.T) {
	t.Parallel()
	code := map[common.Address][]byte{glutton: thenGreedy(stopIfSo(program.New().Op(vm.SELFBALANCE)))}
	payment := gt.Tx{To: glutton, Value: common.Big1, Nonce: new(uint64(0))}
	poke := gt.Call(glutton, "poke()")
	estimate := func(t *testing.T, node gt.Node) uint64 {
		gas, err := node.EstimateGas(t.Context(), ethereum.CallMsg{From: wallet, To: &glutton, Data: poke.Data})
		gt.Must(t, err)
		return gas
	}

	t.Run("in a batch", func(t *testing.T) {
		node := gt.StartNode(t, devnet.Options{ChainID: 1, Code: code})
		v := guardOn(t, "ethereum", node.URL, usdc).Check(t, batchOf(gt.Tx{To: glutton, Value: payment.Value}, poke))
		expectGasReserved(t, v, params.TxGas+estimate(t, node))
	})
	t.Run("behind a pending transaction", func(t *testing.T) {
		w := watch(t, gt.StartNode(t, devnet.Options{Code: code}), "", "")
		first := w.allowed(payment)
		w.post(payment, 1)
		w.awaitState(first, verdict.Pending)
		second := fromWallet(poke)
		second.Nonce = new(uint64(1))
		expectGasReserved(t, w.guard.Check(t, second), estimate(t, w.node))
	})
}

func TestAnApprovalAndItsUseNeedNoEstimate(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{ChainID: 1})
	fund(t, node, usdc, "TEST", 6)
	link := relay.Start(t, node.URL)
	var estimates atomic.Int32
	link.OnCall(func(call *relay.Call) string {
		if call.Method == "eth_estimateGas" {
			estimates.Add(1)
		}
		return ""
	})
	v := guardOn(t, "ethereum", link.URL, usdc).Check(t, batchOf(
		gt.Call(usdc, approve, wallet, dollars(5)),
		gt.Call(usdc, "transferFrom(address,address,uint256)", wallet, friend, dollars(5)),
		gt.Call(usdc, transfer, stranger, dollars(5)),
	))
	if !v.Authorises || estimates.Load() > 0 {
		t.Errorf("%s after %d estimates: %+v", v.Decision, estimates.Load(), v.Findings)
	}
}
