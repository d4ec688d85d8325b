package scenarios

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// withSuffix is a batch of one call, with a dataSuffix that the wallet need not append.
func withSuffix(call gt.Tx) string {
	const format = `{"from": %q, "calls": [{"to": %q, "data": %q}],
		"capabilities": {"dataSuffix": {"value": "0xc0ffee", "optional": true}}}`
	return fmt.Sprintf(format, wallet, call.To, call.Data)
}

func TestAPayoutStaysCountedIfTheWalletLeavesOutItsSuffix(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Mined(t, gt.Tx{To: gadget, Value: ether(50)})
	trusted := fmt.Sprintf("trusted: [{address: %s}, {address: %s}]", gadget, friend)
	w := watchWithoutMempool(t, node, "limits: [{asset: native, per_day: 10}]", trusted)
	payout := gt.Call(gadget, "sweep(address,uint256)", friend, ether(6))
	v := w.allowed(withSuffix(payout))
	node.Mined(t, payout)
	w.catchUp()
	w.pass(expired)
	w.catchUp()
	w.until("the reservation to end", func() bool {
		// A request that is stopped has the chain asked about the reservation.
		w.guard.Check(t, fromWallet(gt.Tx{To: friend, Value: ether(5), DryRun: true}))
		return w.status(v).Authorisation != "authorised"
	})
	gt.Expect(t, w.guard.Check(t, withSuffix(payout)), review, "request-remark", "spend-limit")
}

func TestASmartAccountMayPutTheSuffixAfterItsOwnCalldata(t *testing.T) {
	t.Parallel()
	node := funded(t)
	delegate(t, node, devnet.At("Batcher"))
	w := capped(t, node, usdc, "")
	w.allowed(withSuffix(pay(60)))
	whole := gt.Call(wallet, "executeBatch(address[],bytes[])", []common.Address{usdc}, [][]byte{pay(60).Data})
	whole.Data = append(whole.Data, 0xc0, 0xff, 0xee)
	node.Mined(t, whole)
	w.expectAlerts()
	w.expectLeft(usdc, 40)
}

func TestAGasLimitOverrideCountsTowardsTheFee(t *testing.T) {
	t.Parallel()
	w := watch(t, funded(t), "", `policy: {fees: [{max: "0.004", per_day: "0.005"}]}`)
	batch := func(gas uint64) string {
		const format = `{"from": %q, "calls": [{"to": %q, "data": %q, "capabilities": {"gasLimitOverride": {"value": "%#x"}}}]}`
		return fmt.Sprintf(format, wallet, usdc, pay(1).Data, gas)
	}
	gt.Expect(t, w.guard.Check(t, batch(100_000)), safe, "request-remark")
	plain := fromWallet(pay(1))
	plain.Gas = 16_000_000
	gt.Expect(t, w.guard.Check(t, plain), review, "fee-excessive")
	gt.Expect(t, w.guard.Check(t, batch(plain.Gas)), review, "fee-excessive", "request-remark")
}
