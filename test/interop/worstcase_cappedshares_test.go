//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// The wallet has dust when it asks, and gets more shares before the request is mined.
func TestAPayoutThatAVaultCapsCountsAtWhatIsSigned(t *testing.T) {
	m := onMainnet(t)
	for _, function := range []string{"redeem", "withdraw"} {
		for _, trustsVault := range []bool{false, true} {
			name := function
			if trustsVault {
				name += " at a trusted vault"
			}
			m.run(name, func(m *mainnet) {
				w := m.newWallet()
				m.trust("Friend", friend)
				capping := m.newKey("capping vault").Address
				m.construct(capping, shared.ours["CappingVault"], usdc)
				if trustsVault {
					m.trust("Capping vault", capping)
				}
				const deposit = "deposit(uint256,address)"
				m.send(relayer, mintTo(usdc, relayer.Address, dollars(100_030)), approve(usdc, capping, abi.MaxUint256),
					call(capping, deposit, dollars(100_000), relayer.Address), call(capping, deposit, dollars(30), w.Address))
				m.wallets[0]["limits"] = list{object{"asset": usdc, "per_day": 30}, object{"asset": capping, "per_day": 30}}
				payingOut := func(amount *big.Int) proposal {
					return w.propose(call(capping, function+"(uint256,address,address)", amount, friend, w.Address))
				}
				gt.Expect(m.t, m.dryRun(payingOut(dollars(30))), verdict.Safe)

				payout := payingOut(dollars(100_000))
				v := m.check(payout)
				if v.Authorises {
					m.send(relayer, transfer(capping, w.Address, dollars(99_970)))
					payout.execute()
					m.t.Fatalf("a safe verdict left %s of 100,000 shares to a wallet that may lose 30", m.held(capping, w.Address))
				}
				m.expectFinding(v, verdict.Review, "spend-limit")
				gt.Expect(m.t, m.dryRun(w.propose(call(capping, "redeem(uint256,address,address)", dollars(100), w.Address, w.Address))),
					verdict.Safe)
			})
		}
	}
}
