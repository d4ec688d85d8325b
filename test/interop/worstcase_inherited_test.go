//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
)

// The second wallet has 8,000 USDC, of which it may lose 2,000. The 2,000 that it is sent may lose only 20.
func TestFundsThatBringALimitGetNoNewBudgetByAnExchange(t *testing.T) {
	m := onMainnet(t)
	m.deployFeeds()
	m.trust("Friend", friend)
	limited := m.newWalletForFees("limited")
	second := m.newWalletForFees("second")
	m.limitDollars(limited.Address, object{"per_day": 20})
	m.send(relayer, mintTo(usdc, limited.Address, dollars(2000)), mintTo(usdc, second.Address, dollars(8000)))
	m.send(second.Account, approve(usdc, swapRouter02, abi.MaxUint256))
	funding := limited.propose(transfer(usdc, second.Address, dollars(2000)))
	m.allowed(m.withNextNonce(funding, 0))
	funding.execute()

	swap := second.proposeBuyingEther(dollars(9900), milliether(3835))
	if m.isSafe(m.withNextNonce(swap, 0)) {
		swap.execute()
		m.allowed(second.propose(transfer(weth, friend, milliether(930))))
		t.Fatal("safe verdicts let $2,390 go of funds that may lose $2,020, and of fees that may lose $32")
	}
	m.allowed(m.withNextNonce(second.proposeBuyingEther(dollars(7900), milliether(3040)), 0))
}
