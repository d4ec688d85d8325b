package scenarios

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// The same call takes 90 under the first verdict and nothing under the second. Neither takes more than its simulation.
func TestACallThatTakesLittleFreesNothingOfALikeOneThatTakesMuch(t *testing.T) {
	t.Parallel()
	asItIs := func(tx gt.Tx) any { return tx }
	asBatch := func(tx gt.Tx) any { return map[string]any{"from": wallet, "calls": []gt.Tx{tx}} }
	for name, askAbout := range map[string]func(gt.Tx) any{"a transaction": asItIs, "a batch": asBatch} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pull := gt.Call(usdc, "transferFrom(address,address,uint256)", wallet, stranger, dollars(90))
			// This alarm gives its coin to a caller who brings none.
			code := map[common.Address][]byte{sleeper: sleeperCode(pull), alarm: common.FromHex("0x3460065733ff5b00")}
			node := gt.StartNode(t, devnet.Options{Code: code})
			fund(t, node, usdc, "USDC", 6)
			node.Do(t, usdc, approve, sleeper, dollars(90))
			w := capped(t, node, usdc, fmt.Sprintf("trusted: [{address: %s}]", sleeper))
			collect := gt.Call(sleeper, "collect()")
			waking := gt.Tx{To: alarm, Value: common.Big1}

			w.byOther(waking)
			costly := w.allowed(askAbout(collect))
			w.byOther(gt.Tx{To: alarm})
			w.allowed(collect)
			node.Mined(t, collect)
			w.catchUp()
			w.catchUp()
			w.payIfSafe(100)
			w.byOther(waking)
			w.useLastAndExpectWithinBudget(costly, collect)
			w.pass(expired)
			w.catchUp()
			w.awaitLeft(usdc, 10)
		})
	}
}

// The same call pays out 1 ETH under the first verdict and 8 under the second. Only the second is sent, and no receipt shows its payout.
func TestALargePayoutPassesForNoLikeOneThatIsSmall(t *testing.T) {
	t.Parallel()
	// This pot pays all its coin to the friend when it is called with any data.
	pot := common.Address{0x53}
	code := common.FromHex("0x3660055700" + "5b6000600060006000" + "4773" + friend.Hex()[2:] + "5af100")
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{pot: code}})
	trusted := fmt.Sprintf("trusted: [{address: %s}, {address: %s}]", pot, friend)
	w := watchWithoutMempool(t, node, "limits: [{asset: native, per_day: 10}]", trusted)
	before := w.coinOfFriend()
	payout := gt.Call(pot, "sweep(address)", friend)

	w.byOther(gt.Tx{To: pot, Value: ether(1)})
	w.allowed(payout)
	w.byOther(gt.Tx{To: pot, Value: ether(7)})
	w.allowed(payout)
	node.Mined(t, payout)
	w.catchUp()
	w.pass(expired)
	w.catchUp()
	w.catchUp()
	w.payCoinIfSafe(9)
	w.expectFriendGained(before, 8)
}
