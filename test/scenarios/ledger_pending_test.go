package scenarios

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// A request runs on top of the wallet's pending transactions. Those can still fail or be replaced, and it is then mined without them.

func (w *watched) leavePending(tx gt.Tx) {
	w.t.Helper()
	tx = w.withNonce(tx, 0)
	v := w.allowed(tx)
	w.post(tx, 1)
	w.awaitState(v, verdict.Pending)
}

// A thief can offer the wallet three times its balance, and take that back before the claim is mined.
func TestPendingIncomeRaisesNoDefaultBudget(t *testing.T) {
	t.Parallel()
	node := funded(t)
	node.Do(t, usdc, mint, gadget, dollars(3000))
	w := watch(t, node, "", "")
	w.leavePending(gt.Call(gadget, "attempt(address,bytes)", usdc, []byte(devnet.Calldata(transfer, wallet, dollars(3000)))))

	all := w.withNonce(gt.Call(usdc, transfer, stranger, dollars(1000)), 1)
	gt.Expect(t, w.guard.Check(t, fromWallet(all)), review, "spend-limit")
	w.allowed(w.withNonce(gt.Call(usdc, transfer, stranger, dollars(250)), 1))
}

func TestCoinThatIsBeingUnwrappedCountsOnce(t *testing.T) {
	t.Parallel()
	node := funded(t)
	balance, err := node.BalanceAt(t.Context(), wallet, nil)
	gt.Must(t, err)
	holdings := verdict.NewAmount(balance)
	wrapped := holdings.Share(9, 10).Big()
	node.Mined(t, gt.Call(weth, "deposit()").Paying(wrapped))
	w := watch(t, node, "", "")
	w.leavePending(gt.Call(weth, "withdraw(uint256)", wrapped))

	paying := func(percent int64) gt.Tx {
		return w.withNonce(gt.Tx{To: stranger, Value: holdings.Share(percent, 100).Big()}, 1)
	}
	gt.Expect(t, w.guard.Check(t, fromWallet(paying(26))), review, "spend-limit")
	w.allowed(paying(24))
}

func TestAPendingRevocationHidesNoAllowance(t *testing.T) {
	t.Parallel()
	// This contract tries to take 1000 USDC whatever it is called with, and carries on if that fails.
	taker := common.Address{0x7a}
	code := calling(program.New(), gt.Call(usdc, "transferFrom(address,address,uint256)", wallet, taker, dollars(1000)))
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{taker: code.Bytes()}})
	fund(t, node, usdc, "USDC", 6)
	node.Mined(t, gt.Call(usdc, approve, taker, dollars(1000)))
	w := watch(t, node, "limits: ["+limitOn(usdc, "per_day: 100")+"]", "")
	w.leavePending(gt.Call(usdc, approve, taker, 0))

	claim := w.withNonce(gt.Call(taker, "claim()"), 1)
	gt.Expect(t, w.guard.Check(t, fromWallet(claim)), review, "spend-limit", "call-undescribed")
}
