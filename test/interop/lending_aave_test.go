//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// pledgeAtAave supplies 10 WETH, which is 25,700 dollars. A debt of 20,560 would be liquidated, and one of 16,448 has a health of 1.25.
func (r lendingRun) pledgeAtAave() {
	r.given(approve(weth, aavePool, abi.MaxUint256), approve(usdc, aavePool, abi.MaxUint256), approve(dai, aavePool, abi.MaxUint256),
		supplyToAave(weth, ether(10), r.me))
}

func TestLendingAtAave(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	all := abi.MaxUint256
	m.lend("for the wallet itself", func(r lendingRun) {
		r.does("Let Aave V3", approve(weth, aavePool, all), approve(usdc, aavePool, all), approve(dai, aavePool, all))
		r.does("Supply 10 WETH to Aave", supplyToAave(weth, ether(10), r.me))
		r.does("Supply 3.33 USDC to Aave", supplyToAave(usdc, cents(333), r.me))
		r.does("Borrow 500 USDC from Aave", borrowFromAave(usdc, dollars(500), r.me))
		r.does("Borrow 500 DAI from Aave", borrowFromAave(dai, ether(500), r.me))
		r.does("Repay all USDC to Aave", repayToAave(usdc, all, r.me))
		r.does("Repay all DAI to Aave", repayToAave(dai, all, r.me))
		r.does("Borrow 2 USDC", borrowFromAave(usdc, dollars(2), r.me))
		r.does("out of the deposit", call(aavePool, "repayWithATokens(address,uint256,uint256)", usdc, all, variableRate))
		r.does("Withdraw all WETH from Aave", withdrawFromAave(weth, all, r.me), withdrawFromAave(usdc, all, r.me))
	})
	m.lend("less than the interest that has accrued", func(r lendingRun) {
		r.pledgeAtAave()
		r.given(supplyToAave(usdc, dollars(100_000), r.me), borrowFromAave(dai, ether(50_000), r.me))
		r.skip(time.Minute)
		r.rpc(nil, "evm_mine")
		r.does("Withdraw 0.0001 USDC", withdrawFromAave(usdc, big.NewInt(100), r.me))
		r.does("Repay 0.001 DAI", repayToAave(dai, milliether(1), r.me))
	})
	m.lend("an unlisted asset", func(r lendingRun) {
		token := standIn("unlisted reserve")
		r.construct(token, shared.ours["VotesToken"])
		r.send(relayer, mintTo(token, relayer.Address, ether(1e5)), mintTo(token, r.me, ether(100)))
		r.listAtAave(newAaveReserve("UNI", token, 18, 1000))
		r.does("Supply 10 UNI", approve(token, aavePool, all), supplyToAave(token, ether(10), r.me))
		r.does("Borrow 1 UNI", borrowFromAave(token, ether(1), r.me))
		r.does("Repay all UNI", repayToAave(token, all, r.me))
		r.does("Withdraw all UNI", withdrawFromAave(token, all, r.me))
	})
	m.lend("for a stranger", func(r lendingRun) {
		r.pledgeAtAave()
		other := r.newKey("borrower")
		r.fund(other.Address)
		r.send(other, approve(weth, aavePool, all), supplyToAave(weth, ether(1), other.Address),
			borrowFromAave(usdc, dollars(9), other.Address),
			call(aaveUSDC.debt, "approveDelegation(address,uint256)", r.me, all))
		r.paysNoStranger(supplyToAave(usdc, dollars(5), stranger), withdrawFromAave(weth, milliether(1), stranger))
		r.stops(verdict.Reject, "foreign-recipient", other.Address.Hex(), repayToAave(usdc, dollars(5), other.Address))
		r.stops(verdict.Reject, "spend-limit", "in the name of", borrowFromAave(usdc, dollars(5), other.Address))
		r.given(borrowFromAave(usdc, dollars(9), r.me))
		r.stops(verdict.Reject, "batch-drain", "2 different assets",
			repayToAave(usdc, dollars(1), r.me), transfer(usdc, stranger, dollars(900_000)), transfer(dai, stranger, ether(900_000)))
		r.stops(verdict.Reject, "authority-grant", stranger.Hex(), call(aaveUSDC.debt, "approveDelegation(address,uint256)", stranger, all))
	})
}

func TestRiskyLoansAtAave(t *testing.T) {
	m := onMainnet(t)
	m.deployAave()
	m.lend("by each way of weakening a loan", func(r lendingRun) {
		r.pledgeAtAave()
		r.stops(verdict.Review, "loan-risky", "of 1.24,", borrowFromAave(usdc, dollars(16_460), r.me))
		r.does("Borrow", borrowFromAave(usdc, dollars(16_440), r.me))
		r.stops(verdict.Review, "loan-risky", "of 1.12,", withdrawFromAave(weth, ether(1), r.me))
		r.stops(verdict.Review, "loan-risky", "of 1.12,", transfer(aaveWETH.receipt, friend, ether(1)))
		r.given(supplyToAave(dai, ether(5000), r.me), withdrawFromAave(weth, ether(1), r.me))
		r.stops(verdict.Review, "loan-risky", "of 1.12,", call(aavePool, "setUserUseReserveAsCollateral(address,bool)", dai, false))
	})
	m.lend("not by mending one", func(r lendingRun) {
		r.pledgeAtAave()
		r.given(borrowFromAave(usdc, dollars(19_000), r.me))
		r.does("Repay", repayToAave(usdc, dollars(100), r.me))
		r.does("Supply", supplyToAave(weth, milliether(10), r.me))
	})
	m.run("inside a Safe", func(m *mainnet) {
		s := m.newSafe(safe141)
		r := lendingRun{mainnet: m, me: s.address, sender: s}
		r.pledgeAtAave()
		r.stops(verdict.Review, "loan-risky", "of 1.14,", borrowFromAave(usdc, dollars(18_000), r.me))
		r.does("Borrow", borrowFromAave(usdc, dollars(10_000), r.me))
	})
}

func TestAnUpgradeOfAaveNeedsReview(t *testing.T) {
	m := onMainnet(t)
	m.deployAave()
	rollupLogic := standIn("Aave rollup logic")
	m.construct(rollupLogic, m.aaveCode("protocol/pool/L2Pool.sol"), aaveProvider)
	m.lend("of a call and of an approval", func(r lendingRun) {
		r.pledgeAtAave()
		r.does("Supply", supplyToAave(usdc, dollars(5), r.me))
		r.upgradeAave(rollupLogic)
		r.stops(verdict.Review, "implementation-changed", rollupLogic.Hex(), supplyToAave(usdc, dollars(5), r.me))
		r.stops(verdict.Review, "implementation-changed", rollupLogic.Hex(), approve(usdc, aavePool, dollars(5)))
	})
	m.lend("but not the code that was seen first, with a rollup's packed calls", func(r lendingRun) {
		r.upgradeAave(rollupLogic)
		r.pledgeAtAave()
		// DAI is the second reserve.
		packed := func(function string, amount *big.Int) gt.Tx {
			word := slices.Concat([]byte{variableRate}, common.LeftPadBytes(amount.Bytes(), 16), []byte{0, 1})
			return call(aavePool, function+"(bytes32)", common.BytesToHash(word))
		}
		all := new(big.Int).Rsh(abi.MaxUint256, 128)
		r.stops(verdict.Review, "loan-risky", "of 1.14,", packed("borrow", ether(18_000)))
		r.does("Supply 70 DAI to Aave", packed("supply", ether(70)))
		r.does("Borrow 20 DAI from Aave", packed("borrow", ether(20)))
		r.does("Repay all DAI to Aave", packed("repay", all))
		r.does("Withdraw all DAI from Aave", packed("withdraw", all))
	})
}
