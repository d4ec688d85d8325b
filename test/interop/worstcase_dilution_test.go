//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// In an empty market, shares of debt can be borrowed for nothing until they are worth next to nothing.
// Once those are repaid, a million shares are worth one base unit again.
func TestARepaymentInDilutedSharesCountsAtTheirFullPrice(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	w := m.newEmptyWallet()
	m.trust("Friend", friend)
	market := list{usdc, weth, morphoOracle, morphoRates, milliether(799)}
	inMarket := func(function, parameters string, arguments ...any) gt.Tx {
		return call(morphoBlue, function+"("+morphoMarketType+","+parameters+")", append(list{market}, arguments...)...)
	}
	m.send(relayer,
		call(morphoBlue, "enableLltv(uint256)", milliether(799)),
		call(morphoBlue, "createMarket("+morphoMarketType+")", market),
		mintTo(usdc, relayer.Address, dollars(20_000)), mintTo(usdc, w.Address, dollars(5000)),
		inMarket("supply", morphoPayIn, dollars(15_000), 0, relayer.Address, nil),
		approve(weth, morphoBlue, ether(11)),
		inMarket("supplyCollateral", morphoCollateralIn, ether(1), relayer.Address, nil),
		inMarket("supplyCollateral", morphoCollateralIn, ether(10), w.Address, nil))
	const sharesOf15000USDC = 15_000e12
	var diluting int64
	for diluting < sharesOf15000USDC {
		free := diluting + 999_999
		m.send(relayer, inMarket("borrow", morphoPayOut, 0, big.NewInt(free), relayer.Address, relayer.Address))
		diluting += free
	}
	loan := inMarket("borrow", morphoPayOut, 0, big.NewInt(sharesOf15000USDC), w.Address, w.Address)
	repayment := inMarket("repay", morphoPayIn, 0, big.NewInt(sharesOf15000USDC), w.Address, nil)
	m.send(w.Account, approve(usdc, morphoBlue, abi.MaxUint256), loan)

	v := m.check(m.withNextNonce(w.propose(repayment), 3))
	if v.Authorises {
		carryOut := func(tx gt.Tx) {
			m.allowed(m.withNextNonce(w.propose(tx), 0))
			m.send(w.Account, tx)
		}
		carryOut(repayment)
		m.send(relayer, inMarket("repay", morphoPayIn, 0, big.NewInt(diluting), relayer.Address, nil))
		carryOut(loan)
		carryOut(transfer(usdc, friend, dollars(4900)))
		m.send(w.Account, repayment)
		t.Fatalf("safe verdicts left %s base units of 5,000 USDC", m.held(usdc, w.Address))
	}
	m.expectFinding(v, verdict.Review, "spend-limit")
}
