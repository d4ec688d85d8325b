package scenarios

import (
	"fmt"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

var (
	sharedLimit    = limitOn("native", "per_day: 3")
	separateLimits = sharedLimit + ", " + limitOn(weth, "per_day: 3")
)

func withWrappedCoin(t *testing.T) gt.Node {
	t.Helper()
	node := funded(t)
	node.Mined(t, gt.Call(weth, "deposit()").Paying(ether(50)))
	return node
}

func limitedTo(node gt.Node, limits string) string {
	return watchingConfig(node, fmt.Sprintf("limits: [%s]", limits), "")
}

func payWrapped(amount int64) gt.Tx { return gt.Call(weth, transfer, friend, ether(amount)) }

// expectWrappedLeft wants a wallet to have room for exactly so many whole wrapped coins.
func (w *watched) expectWrappedLeft(from common.Address, left int64) {
	w.t.Helper()
	fits := func(amount int64) bool {
		tx := payWrapped(amount)
		tx.From = from
		tx.DryRun = true
		return !w.guard.Check(w.t, tx).Has("spend-limit")
	}
	if fits(left + 1) {
		w.t.Errorf("more than %d is left", left)
	}
	if !fits(left) {
		w.t.Errorf("less than %d is left", left)
	}
}

func TestAReloadStartsNoBudgetOfTheWrappedCoinAfresh(t *testing.T) {
	t.Parallel()
	changes := map[string][2]string{
		"its limit is added":   {sharedLimit, separateLimits},
		"its limit is removed": {separateLimits, sharedLimit},
	}
	for name, limits := range changes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := withWrappedCoin(t)
			w := watchWith(t, node, limitedTo(node, limits[0]))
			w.allowed(payWrapped(1))
			node.Mined(t, payWrapped(1))
			w.catchUp()
			heldBack := w.withNonce(payWrapped(1), 0)
			w.allowed(heldBack)

			w.reload(limitedTo(node, limits[1]))
			w.expectWrappedLeft(wallet, 1)
			node.Mined(t, heldBack)
			w.catchUp()
			w.expectWrappedLeft(wallet, 1)
			w.pass(25 * time.Hour)
			w.expectWrappedLeft(wallet, 3)
		})
	}
}

func TestANewLimitOnTheWrappedCoinCountsNoPlainCoin(t *testing.T) {
	t.Parallel()
	node := withWrappedCoin(t)
	w := watchWith(t, node, limitedTo(node, sharedLimit))
	payment := gt.Tx{To: friend, Value: ether(2)}
	w.allowed(payment)
	node.Mined(t, payment)
	w.catchUp()
	w.reload(limitedTo(node, separateLimits))
	w.expectWrappedLeft(wallet, 3)
}

// One wallet books the wrapped coin by itself, and the other under the coin.
func TestWrappedCoinBringsAlongOnlyWhatItsFundersLimitHasLeft(t *testing.T) {
	t.Parallel()
	limits := map[string][2]string{
		"the funder has its own limit":   {separateLimits, ""},
		"the receiver has its own limit": {sharedLimit, limitOn(weth, "per_request: 10")},
	}
	for name, limits := range limits {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := withWrappedCoin(t)
			receiver := common.Address{0x77}
			const config = "chains: {local: {id: 1337, rpc: %q, wrapped: %s, safe_api: off}}\n" +
				"wallets: [{address: %s, limits: [%s]}, {address: %s, limits: [%s]}]"
			_, err := node.Send(t.Context(), devnet.Faucet, receiver, ether(1), nil)
			gt.Must(t, err)
			w := &watched{t, node, gt.Start(t, gt.Config(config, node.URL, weth, wallet, limits[0], receiver, limits[1]))}
			for _, tx := range []gt.Tx{payWrapped(2), gt.Call(weth, transfer, receiver, ether(40))} {
				w.allowed(tx)
				node.Mined(t, tx)
			}
			w.expectWrappedLeft(receiver, 1)
		})
	}
}

// The receiver books the two forms apart, and gets one of them but spends the other.
func TestUnwrappingShedsNoFundersLimit(t *testing.T) {
	t.Parallel()
	node := withWrappedCoin(t)
	const config = "chains: {local: {id: 1337, rpc: %q, wrapped: %s, safe_api: off}}\n" +
		"wallets: [{address: %s, limits: [%s]}, {address: %s, limits: [%s]}]"
	receiver := heartbeat
	_, err := node.Send(t.Context(), devnet.Faucet, receiver.Address, ether(1), nil)
	gt.Must(t, err)
	ownLimit := limitOn(weth, "per_day: 1")
	w := &watched{t, node, gt.Start(t, gt.Config(config, node.URL, weth, wallet, sharedLimit, receiver.Address, ownLimit))}
	funding := gt.Call(weth, transfer, receiver.Address, ether(40))
	w.allowed(funding)
	node.Mined(t, funding)
	_, err = node.Send(t.Context(), receiver, weth, nil, devnet.Calldata("withdraw(uint256)", ether(40)))
	gt.Must(t, err)

	// The funds bring along 3, and the receiver's own coin a quarter of one.
	gt.Expect(t, w.guard.Check(t, gt.Tx{From: receiver.Address, To: friend, Value: ether(10)}), review, "spend-limit")
	gt.Expect(t, w.guard.Check(t, gt.Tx{From: receiver.Address, To: friend, Value: ether(3)}), safe)
}
