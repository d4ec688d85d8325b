//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"

	"github.com/clearwatch/clearwatch/verdict"
)

// A repayment of all reserves what its run takes. A pending repayment lowers that, and can still be cancelled.
func TestAPendingRepaymentShrinksNoRepaymentOfAll(t *testing.T) {
	m := onMainnet(t)
	w := m.newBorrower()
	m.wallets[0]["limits"] = list{object{"asset": dai, "per_day": 700}}
	m.trust("Friend", friend)
	repayAll := repayToAave(dai, abi.MaxUint256, w.Address)
	watch := m.startWatching(overWebSocket)
	v := w.checkBehind(watch, repayToAave(dai, ether(629), w.Address), repayAll)
	if v.Authorises {
		w.cancelPending()
		watch.catchUp()
		payment := m.withNextNonce(w.propose(transfer(dai, friend, ether(690))), 1)
		m.allowed(payment)
		m.send(w.Account, repayAll)
		payment.execute()
		m.expectLossWithin(new(big.Int).Sub(ether(1630), m.held(dai, w.Address)), ether(700))
	}
	m.expectFinding(v, verdict.Review, "loan-risky")
}
