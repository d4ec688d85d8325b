//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"

	"github.com/clearwatch/clearwatch/verdict"
)

// In its run, the request collects from the dust that it mints. A wallet that may lose $30 then mints first, and so gets that number.
func TestAPositionThatIsNotMintedYetCanBecomeAnothers(t *testing.T) {
	m := onMainnet(t)
	owner := m.limitedWallet(object{"per_day": 30})
	collector := m.newEmptyWallet()
	m.trust("Friend", friend)
	m.send(relayer, transfer(usdc, collector.Address, dollars(3)), transfer(weth, collector.Address, milliether(1)))
	for _, w := range []eoa{owner, collector} {
		m.send(w.Account, approve(usdc, v3Positions, abi.MaxUint256), approve(weth, v3Positions, abi.MaxUint256))
	}
	m.send(owner.Account, call(v3Positions, "setApprovalForAll(address,bool)", collector.Address, true))

	mint := m.mintOnlyUSDC(owner.Address, dollars(2600))
	minted := m.read(mint)
	id := minted[0].Big()
	dust := mintFullRange(collector.Address, big.NewInt(2600), big.NewInt(1e12))
	collecting := collector.propose(inOneCall(dust, call(v3Positions, collectFees, list{id, collector.Address, maxUint128, maxUint128})))
	if v := m.check(collecting); v.Decision != verdict.Safe {
		m.expectFinding(v, verdict.Review, "spend-limit")
		return
	}
	owner.doWhileSafe(mint, call(v3Positions, decreaseLiquidity, list{id, minted[1].Big(), 0, 0, never}))
	collecting.execute()
	paid := collector.doWhileSafe(transfer(usdc, friend, dollars(600)))
	t.Errorf("the collection was safe, and $%d of the owner's then left", 600*paid)
}
