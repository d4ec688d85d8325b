//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// In the run, a thief's token pays the recipient what the vault does not. The wallet gets more shares before the request is mined.
func TestAnothersPaymentHidesNoCappedPayout(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	m.trust("Friend", friend)
	capping := m.newKey("capping vault").Address
	m.construct(capping, shared.ours["CappingVault"], usdc)
	paying := m.newKey("paying token").Address
	m.construct(paying, shared.ours["PayingToken"], usdc, w.Address)
	const deposit = "deposit(uint256,address)"
	m.send(relayer, mintTo(usdc, relayer.Address, dollars(10_030)), approve(usdc, capping, abi.MaxUint256),
		call(capping, deposit, dollars(10_000), relayer.Address), call(capping, deposit, dollars(30), w.Address),
		mintTo(usdc, paying, dollars(9970)))
	m.wallets[0]["limits"] = list{object{"asset": usdc, "per_day": 20_000}, object{"asset": capping, "per_day": 30}}
	withdrawing := func(amount int64) gt.Tx {
		return call(capping, "withdraw(uint256,address,address)", dollars(amount), friend, w.Address)
	}
	gt.Expect(t, m.dryRun(w.propose(withdrawing(30))), verdict.Safe)

	payout := w.propose(withdrawing(10_000), transfer(paying, friend, common.Big1))
	v := m.check(payout)
	if v.Authorises {
		m.send(relayer, transfer(capping, w.Address, dollars(9970)))
		payout.execute()
		t.Fatalf("a safe verdict left %s of 10,000 shares to a wallet that may lose 30", m.held(capping, w.Address))
	}
	m.expectFinding(v, verdict.Review, "spend-limit")
}
