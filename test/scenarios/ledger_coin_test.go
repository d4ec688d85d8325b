package scenarios

import (
	"math/big"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// No log shows coin that a contract pays out, so these helpers measure a loss by what the friend has gained.

func (w *watched) coinOfFriend() *big.Int {
	w.t.Helper()
	balance, err := w.node.BalanceAt(w.t.Context(), friend, nil)
	gt.Must(w.t, err)
	return balance
}

// payCoinIfSafe pays the friend so many ETH, if the guard allows it.
func (w *watched) payCoinIfSafe(amount int64) {
	w.t.Helper()
	payment := gt.Tx{To: friend, Value: ether(amount)}
	if w.guard.Check(w.t, fromWallet(payment)).Authorises {
		w.node.Mined(w.t, payment)
	}
}

// expectFriendGained wants the friend to have exactly so many ETH more than before.
func (w *watched) expectFriendGained(before *big.Int, want int64) {
	w.t.Helper()
	gained := new(big.Int).Sub(w.coinOfFriend(), before)
	if gained.Cmp(ether(want)) != 0 {
		w.t.Errorf("%d wei left, want %d ETH", gained, want)
	}
}
