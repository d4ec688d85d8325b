package scenarios

import (
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/test/relay"
)

// The delegate stands for one that makes the wallet's signed call when a sponsor submits it, in a form that no watcher reads.
func TestAVerdictThatASponsorHasCarriedOutIsNotHonouredAgain(t *testing.T) {
	t.Parallel()
	account := common.Address{0x54}
	for name, tc := range map[string]struct {
		call      gt.Tx
		hasTraces bool
	}{
		"a payment":            {call: pay(90)},
		"an allowance":         {call: gt.Call(usdc, approve, gadget, dollars(90))},
		"coin that is traced":  {call: gt.Tx{To: friend, Value: ether(8)}, hasTraces: true},
		"coin that has no log": {call: gt.Tx{To: friend, Value: ether(8)}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			value := common.Big0
			if tc.call.Value != nil {
				value = tc.call.Value
			}
			code := program.New().Mstore(tc.call.Data, 0).Call(nil, tc.call.To, value, 0, len(tc.call.Data), 0, 0).Bytes()
			node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{account: code}})
			fund(t, node, usdc, "USDC", 6)
			delegate(t, node, account)
			endpoint := relay.Start(t, node.URL)
			node.URL = endpoint.URL
			if !tc.hasTraces {
				endpoint.Without("debug_traceBlockByNumber")
			}
			limits := fmt.Sprintf("limits: [%s, {asset: native, per_day: 10}]", limitOn(usdc, "per_day: 100"))
			trusted := fmt.Sprintf("trusted: [{address: %s}]", friend)
			w := watchWithoutMempool(t, node, limits, "gate: {enabled: true}\n"+trusted)
			first := w.guard.Check(t, fromWallet(tc.call))
			if first.Has("approval-unknown-spender") {
				first = settle(t, w.guard, first, true)
			}
			if !first.Authorises {
				t.Fatalf("a request within the budget was stopped: %+v", first.Findings)
			}

			w.byOther(gt.Tx{To: wallet})
			w.catchUp()
			if w.status(first).Authorises {
				t.Error("the verdict says that it still authorises")
			}
			if w.throughGate(w.withNonce(tc.call, 0)) {
				t.Error("the gate relayed the request again, past its budget")
			}
		})
	}
}
