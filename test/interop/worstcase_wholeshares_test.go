//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// newWholeVault gives an owner one base unit of shares, and the relayer the shares of 100,000 million base units.
func (m *mainnet) newWholeVault(asset, owner common.Address) common.Address {
	address := m.newKey("whole vault").Address
	m.construct(address, shared.ours["WholeVault"], asset)
	m.send(relayer, mintTo(asset, relayer.Address, dollars(100_001)), approve(asset, address, abi.MaxUint256),
		call(address, "deposit(uint256,address)", dollars(100_000), relayer.Address), call(address, "deposit(uint256,address)", 1, owner))
	return address
}

func redeemAll(vault, receiver, owner common.Address) gt.Tx {
	return call(vault, "redeem(uint256,address,address)", abi.MaxUint256, receiver, owner)
}

// The wallet can get more shares between the verdict and mining.
func TestRedeemingAllForAnotherHasNoBound(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	m.trust("Friend", friend)
	whole := m.newWholeVault(usdc, w.Address)
	m.wallets[0]["limits"] = list{object{"asset": usdc, "per_day": 30}, object{"asset": whole, "per_day": 30}}
	gt.Expect(t, m.dryRun(w.propose(redeemAll(whole, w.Address, w.Address))), verdict.Safe)

	redemption := w.propose(redeemAll(whole, friend, w.Address))
	v := m.check(redemption)
	if v.Authorises {
		m.send(relayer, transfer(whole, w.Address, dollars(100_000)))
		redemption.execute()
		t.Fatalf("a safe verdict left %s of 100,000 shares to a wallet that may lose 30", m.held(whole, w.Address))
	}
	m.expectFinding(v, verdict.Review, "spend-limit")
}
