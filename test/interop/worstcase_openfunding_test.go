//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
)

// The withdrawal is asked about while there is no deposit, so its run shows nothing that passes between the wallets.
func TestAnEmptyWithdrawalOfAllStartsNoBudgetAfresh(t *testing.T) {
	m := onMainnet(t)
	m.deployFeeds()
	m.deployLenders()
	owner := m.newEmptyWallet()
	sibling := m.newEmptyWallet()
	m.trust("Friend", friend)
	m.send(relayer, mintTo(usdc, owner.Address, dollars(10_000)))
	m.send(owner.Account, approve(usdc, compoundMarket, abi.MaxUint256))
	carryOut := func(p proposal) {
		m.allowed(m.withNextNonce(p, 0))
		p.execute()
	}

	withdrawal := owner.propose(call(compoundMarket, "withdrawTo(address,address,uint256)", sibling.Address, usdc, abi.MaxUint256))
	m.allowed(m.withNextNonce(withdrawal, 2))
	carryOut(owner.proposePaying(dollars(600)))
	carryOut(owner.propose(call(compoundMarket, "supply(address,uint256)", usdc, dollars(9400))))
	withdrawal.execute()

	// A quarter of the funds is 2,500 USDC, of which 600 are gone.
	if m.isSafe(sibling.proposePaying(dollars(1901))) {
		t.Fatal("Over a quarter of the funds can be lost.")
	}
	m.allowed(sibling.proposePaying(dollars(1800)))
}
