//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// A call that is cheap in its run can use all of its gas once it is mined, and the Safe refunds that.
func TestARefundToAnotherWalletCountsAtItsMaximum(t *testing.T) {
	refunding := func(m *mainnet, s safe, token, receiver common.Address) (refund proposal, makeCostly func()) {
		payee := m.newKey("payee").Address
		m.trust("Payee", payee)
		m.trust("Friend", friend)
		m.send(relayer, gt.Tx{To: payee, Value: common.Big1})
		tx := s.next(gt.Tx{To: payee, Value: common.Big1})
		tx.safeTxGas = 1_000_000
		tx.gasPrice = 90_000
		tx.gasToken = token
		tx.refundReceiver = receiver
		const invalidOpcode = "0xfe"
		return s.proposeTx(tx), func() { m.rpc(nil, "anvil_setCode", payee, invalidOpcode) }
	}
	m := onMainnet(t)
	m.deployFeeds()
	m.run("a token takes the Safe's limit along", func(m *mainnet) {
		s := m.newSafe(safe141)
		m.limitDollars(s.address, object{"per_day": 30})
		sibling := m.newEmptyWallet()
		m.send(relayer, mintTo(usdc, sibling.Address, dollars(10_000)))
		refund, makeCostly := refunding(m, s, usdc, sibling.Address)
		m.allowed(refund)
		makeCostly()
		refund.execute()
		if m.isSafe(sibling.proposePaying(dollars(20_000))) {
			m.t.Fatal("safe verdicts let 20,000 USDC go of a Safe that may lose $30")
		}
		m.allowed(sibling.proposePaying(dollars(1000)))
	})
	m.run("a lender's receipt is handed over", func(m *mainnet) {
		m.deployAave()
		s := m.newSafe(safe141)
		m.limitDollars(s.address, object{"per_day": 5000})
		s.propose(approve(usdc, aavePool, dollars(1e6)), supplyToAave(usdc, dollars(1e6), s.address)).execute()
		sibling := m.newEmptyWallet()
		refund, makeCostly := refunding(m, s, aaveUSDC.receipt, sibling.Address)
		v := m.check(refund)
		if v.Authorises {
			makeCostly()
			refund.execute()
			m.expectLossWithin(m.held(aaveUSDC.receipt, sibling.Address), dollars(5000))
		}
		m.expectFinding(v, verdict.Review, "spend-limit")
	})
}
