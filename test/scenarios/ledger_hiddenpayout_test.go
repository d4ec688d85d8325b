package scenarios

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// The delegate makes the wallet's call, and pays its sponsor 1 USDC. That fee is all that shows, since the payout leaves no log.
func TestAnyHiddenActEndsAVerdictThatPaysOut(t *testing.T) {
	t.Parallel()
	account := common.Address{0x54}
	payout := gt.Call(gadget, "sweep(address,uint256)", friend, ether(8))
	code := calling(calling(program.New(), payout), gt.Call(usdc, transfer, stranger, dollars(1)))
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{account: code.Bytes()}})
	fund(t, node, usdc, "USDC", 6)
	node.Mined(t, gt.Tx{To: gadget, Value: ether(50)})
	delegate(t, node, account)
	trusted := fmt.Sprintf("trusted: [{address: %s}, {address: %s}]", gadget, friend)
	w := watchWithoutMempool(t, node, "limits: [{asset: native, per_day: 10}]", "gate: {enabled: true}\n"+trusted)
	before := w.coinOfFriend()
	paysOut := w.allowed(payout)
	paysCoin := w.allowed(gt.Tx{To: friend, Value: ether(1)})

	w.byOther(gt.Tx{To: wallet})
	w.catchUp()
	if w.status(paysOut).Authorises {
		t.Error("the verdict on the payout says that it still authorises")
	}
	if !w.status(paysCoin).Authorises {
		t.Error("a verdict has ended whose payment would have shown")
	}
	if w.throughGate(w.withNonce(payout, 0)) {
		t.Error("the gate relayed the payout again, past its budget")
	}
	w.catchUp()
	w.expectFriendGained(before, 8)
}
