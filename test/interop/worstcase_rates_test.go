//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
)

// A vault cannot convert the largest number, and a share with no rate would count as one of its asset.
func TestAStatedAmountHidesNoSharesRate(t *testing.T) {
	m := onMainnet(t)
	w := m.newCappedWallet(200)
	earner := m.newKey("vault").Address
	m.construct(earner, shared.ours["Vault"], usdc)
	m.trust("Earner", earner)
	m.send(w.Account, approve(usdc, earner, dollars(1000)), call(earner, "deposit(uint256,address)", dollars(1000), w.Address))
	// The vault's earnings bring a share to 10 USDC.
	m.send(relayer, transfer(usdc, earner, dollars(9000)))
	failing := call(earner, "transferFrom(address,address,uint256)", stranger, friend, abi.MaxUint256)
	decoy := call(multicall3, "aggregate3((address,bool,bytes)[])", list{list{earner, true, failing.Data}})

	m.expectOverCap(w.propose(decoy, transfer(earner, friend, dollars(200))))
	m.allowed(w.propose(decoy, transfer(earner, friend, dollars(19))))
}
