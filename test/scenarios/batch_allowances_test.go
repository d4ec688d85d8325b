package scenarios

import (
	"testing"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// A spender can draw on an allowance between two calls of a batch, so a later call that takes it back undoes nothing.
func TestOnlyItsSpendersDrawsAreSetAgainstAnAllowanceInABatch(t *testing.T) {
	t.Parallel()
	w := capped(t, funded(t), usdc, "")
	allow := func(n int64) gt.Tx { return gt.Call(usdc, approve, gadget, dollars(n)) }
	draw := func(n int64) gt.Tx {
		return gt.Call(gadget, "attempt(address,bytes)", usdc, []byte(devnet.Calldata(transferFrom, wallet, gadget, dollars(n))))
	}
	toOwnWallet := gt.Call(usdc, transfer, heartbeat.Address, dollars(500))
	for name, tc := range map[string]struct {
		calls  []gt.Tx
		isOver bool
	}{
		"a move to an own wallet":   {calls: []gt.Tx{allow(500), toOwnWallet, allow(0)}, isOver: true},
		"a payment to another":      {calls: []gt.Tx{allow(90), pay(90), allow(0)}, isOver: true},
		"one draw for three grants": {calls: []gt.Tx{allow(40), draw(40), allow(40), allow(40), allow(0)}, isOver: true},
		"a draw":                    {calls: []gt.Tx{allow(90), draw(90)}},
		"a draw and a reset":        {calls: []gt.Tx{allow(90), draw(90), allow(0)}},
		"two draws":                 {calls: []gt.Tx{allow(50), draw(50), allow(50), draw(50)}},
	} {
		v := w.guard.Check(t, map[string]any{"from": wallet, "calls": tc.calls, "dryRun": true})
		if v.Has("spend-limit") != tc.isOver {
			t.Errorf("%s: got %+v, want over the limit = %t", name, v.Findings, tc.isOver)
		}
	}
}
