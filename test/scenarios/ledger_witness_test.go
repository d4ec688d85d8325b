package scenarios

import (
	"fmt"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

var seaport = common.HexToAddress("0x0000000000000068F116a894984e2DB1123eB395")

// seaportStub answers every question with its balance and then with zeros. So a wei raises each maker's counter, and fills no order.
func seaportStub() []byte {
	return program.New().Op(vm.SELFBALANCE).Push(0).Op(vm.MSTORE).Return(0, 128).Bytes()
}

// seaportOrder offers USDC for an ether, for years.
func seaportOrder(amount int64) string {
	const item = `{"name": "itemType", "type": "uint8"}, {"name": "token", "type": "address"},
		{"name": "identifierOrCriteria", "type": "uint256"}, {"name": "startAmount", "type": "uint256"},
		{"name": "endAmount", "type": "uint256"}`
	return fmt.Sprintf(`{"from": %[1]q, "typedData": {"primaryType": "OrderComponents",
		"domain": {"name": "Seaport", "version": "1.6", "chainId": 1337, "verifyingContract": %[2]q},
		"types": {"OfferItem": [%[3]s], "ConsiderationItem": [%[3]s, {"name": "recipient", "type": "address"}],
			"OrderComponents": [{"name": "offerer", "type": "address"}, {"name": "zone", "type": "address"},
				{"name": "offer", "type": "OfferItem[]"}, {"name": "consideration", "type": "ConsiderationItem[]"},
				{"name": "orderType", "type": "uint8"}, {"name": "startTime", "type": "uint256"}, {"name": "endTime", "type": "uint256"},
				{"name": "zoneHash", "type": "bytes32"}, {"name": "salt", "type": "uint256"}, {"name": "conduitKey", "type": "bytes32"},
				{"name": "counter", "type": "uint256"}]},
		"message": {"offerer": %[1]q, "zone": %[4]q, "orderType": 0, "startTime": 0, "endTime": 4000000000,
			"zoneHash": %[5]q, "salt": 1, "conduitKey": %[5]q, "counter": 0,
			"offer": [{"itemType": 1, "token": %[6]q, "identifierOrCriteria": 0, "startAmount": "%[7]d", "endAmount": "%[7]d"}],
			"consideration": [{"itemType": 0, "token": %[4]q, "identifierOrCriteria": 0, "startAmount": "%[8]d",
				"endAmount": "%[8]d", "recipient": %[1]q}]}}}`,
		wallet, seaport, item, common.Address{}, common.Hash{}, usdc, dollars(amount), ether(1))
}

// A request has the chain asked at a head in which an order is cancelled. No watcher reads that block before it is lost.
func TestAnOrderOutlivesACancellationThatOnlyALookSaw(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"the watcher is behind", "no watcher runs", "the guard restarts"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{seaport: seaportStub()}})
			fund(t, node, usdc, "USDC", 6)
			endpoint := relay.Start(t, node.URL)
			node.URL = endpoint.URL
			var w *watched
			if mode == "the watcher is behind" {
				w = cappedWithoutMempool(t, node)
			} else {
				w = cappedUnwatched(t, node, usdc)
			}
			order := settle(t, w.guard, w.guard.Check(t, seaportOrder(90)), true)
			w.expectLeft(usdc, 10)
			fork, err := node.BlockNumber(t.Context())
			gt.Must(t, err)

			release := holdWatcher(endpoint)
			w.byOther(gt.Tx{To: seaport, Value: common.Big1})
			w.expectLeft(usdc, 100)
			if mode == "the guard restarts" {
				gt.Must(t, w.guard.Stop())
			}
			gt.Must(t, node.Rewind(fork))
			w.byOther(gt.Tx{To: stranger})
			w.byOther(gt.Tx{To: stranger})
			release()
			if mode == "the guard restarts" {
				w.guard = gt.StartAt(t, w.guard.Home, w.guard.Clock, gt.LocalConfig(node.URL, limitOn(usdc, "per_day: 100")))
			}

			gt.Expect(t, w.guard.Check(t, fromWallet(pay(90))), review, "spend-limit")
			if state := w.status(order).Authorisation; state != "authorised" {
				t.Errorf("the order, which can be filled again, is %s", state)
			}
			w.byOther(gt.Tx{To: seaport, Value: common.Big1})
			w.awaitLeft(usdc, 100)
		})
	}
}

// An allowance falls in a block that is lost. Its spender takes as much two days later, which must count from then.
func TestAFallInALostBlockDatesNoLaterOne(t *testing.T) {
	t.Parallel()
	w := cappedUnwatched(t, funded(t), usdc)
	allowing := fromWallet(w.withNonce(gt.Call(usdc, approve, gadget, dollars(100)), 0))
	settle(t, w.guard, w.guard.Check(t, allowing), true)
	w.node.Mined(t, allowing)
	w.expectLeft(usdc, 0)
	w.pass(25 * time.Hour)
	w.expectLeft(usdc, 0)
	fork, err := w.node.BlockNumber(t.Context())
	gt.Must(t, err)

	taking := gt.Call(gadget, "attempt(address,bytes)", usdc, []byte(devnet.Calldata(transferFrom, wallet, stranger, dollars(90))))
	w.byOther(taking)
	w.expectLeft(usdc, 0)
	gt.Must(t, w.node.Rewind(fork))
	w.byOther(gt.Tx{To: stranger})
	w.expectLeft(usdc, 0)
	w.pass(48 * time.Hour)

	w.byOther(taking)
	w.payIfSafe(90)
	if lost := w.lostOf(usdc); lost.Cmp(dollars(90)) != 0 {
		t.Errorf("%d units left in a day under a budget of 100 USDC", lost)
	}
}
