//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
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

// A repayment from receipts takes nothing from the balance. A key's next call is mined even if that one fails.
func TestAnEarlierCallShrinksNoRepaymentOfAll(t *testing.T) {
	m := onMainnet(t)
	w := m.newBorrower()
	m.wallets[0]["limits"] = list{object{"asset": dai, "per_day": 100}}
	m.send(w.Account, supplyToAave(dai, ether(629), w.Address))
	fromReceipts := call(aavePool, "repayWithATokens(address,uint256,uint256)", dai, ether(629), variableRate)
	repayAll := repayToAave(dai, abi.MaxUint256, w.Address)
	gt.Expect(t, m.dryRun(w.propose(fromReceipts, repayToAave(dai, ether(2), w.Address))), verdict.Safe)

	v := m.check(w.propose(fromReceipts, repayAll))
	if v.Authorises {
		m.send(w.Account, repayAll)
		m.expectLossWithin(new(big.Int).Sub(ether(1630-629), m.held(dai, w.Address)), ether(100))
	}
	m.expectFinding(v, verdict.Review, "spend-limit")
}

// Aave's debt token asks the pool for its interest. That is no sign of a contract that fools simulations.
func TestInterestOnWhatIsLeftOfADebtIsNoDivergence(t *testing.T) {
	m := onMainnet(t)
	w := m.newBorrower()
	m.send(w.Account, supplyToAave(dai, ether(630), w.Address))
	// So little is left that a day's interest on the whole loan is many times as much.
	almostAll := new(big.Int).Sub(ether(630), common.Big1)
	fromReceipts := call(aavePool, "repayWithATokens(address,uint256,uint256)", dai, almostAll, variableRate)
	gt.Expect(t, m.dryRun(w.propose(fromReceipts, repayToAave(dai, ether(2), w.Address))), verdict.Safe)
}
