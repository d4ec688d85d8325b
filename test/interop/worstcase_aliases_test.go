//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Arbitrum pays an alias of a caller that has code. The inbox here is a stub that keeps the coin.
func TestADepositThatADelegationCanOvertakeIsLoss(t *testing.T) {
	m := onMainnet(t)
	inbox := common.HexToAddress("0x4Dbd4fc535Ac27206064B68FfCf827b0A60BAB3f")
	m.answeringForNow(inbox)
	depositing := func(w eoa) proposal { return w.propose(call(inbox, "depositEth()").Paying(ether(1))) }

	m.run("with a trusted delegate", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 30})
		m.trustDelegate("Delegate", simple7702)
		gt.Expect(m.t, m.dryRun(m.withNextNonce(depositing(w), 0)), verdict.Safe)

		deposit := depositing(w)
		v := m.check(deposit)
		if v.Authorises {
			delegation := w.delegate(simple7702)
			m.allowed(delegation)
			delegation.execute()
			deposit.execute()
			m.t.Fatal("safe verdicts had a key with code deposit 1 ETH, though it may lose $30")
		}
		m.expectFinding(v, verdict.Review, "spend-limit")
		m.expectFinding(m.dryRun(m.withNextNonce(depositing(w), 2)), verdict.Review, "spend-limit")
	})
	m.run("with none", func(m *mainnet) {
		m.allowed(depositing(m.limitedWallet(object{"per_day": 30})))
	})
}
