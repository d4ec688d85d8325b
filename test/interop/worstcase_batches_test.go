//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common/hexutil"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// In these tests a call looks different when it is seen pending than it did in its verdict, and than it does once it is mined.

// The lender has no coin while the payout is seen pending, as when a thief has borrowed it all.
func TestAPayoutThatWouldFailWhileItWaitsStillCounts(t *testing.T) {
	for name, isBatch := range map[string]bool{"a call of a batch": true, "under a withdrawn verdict": false} {
		onMainnet(t).run(name, func(m *mainnet) {
			agent := m.newCoinCappedWallet()
			payout := m.coinPayout()
			// This code pays in the same way, but reverts if it cannot.
			m.rpc(nil, "anvil_setCode", payout.To, "0x5f5f5f5f6024356004355af16012575f5ffd5b00")
			calls := []gt.Tx{payout}
			if isBatch {
				calls = append(calls, transfer(usdc, friend, dollars(1)))
			}
			watch := m.startWatching(overWebSocket)
			before := m.coinOf(friend)
			for range 3 {
				v := m.check(agent.propose(calls...))
				if v.Decision != verdict.Safe {
					break
				}
				if !isBatch {
					_, err := watch.client.Post(m.t.Context(), "/v1/verdicts/"+v.ID+"/revoke", nil)
					gt.Must(m.t, err)
				}
				lent := m.coinOf(payout.To)
				m.rpc(nil, "anvil_setBalance", payout.To, "0x0")
				watch.catchUp()
				m.showPending(watch, v, agent, payout)
				m.rpc(nil, "anvil_setBalance", payout.To, (*hexutil.Big)(lent))
				m.expireVerdicts()
				watch.catchUp()
				// A request that is stopped makes the guard ask the chain, which shows the nonce unused.
				m.dryRun(agent.propose(payout))
				m.post(agent.Account, payout)
				watch.catchUp()
				watch.catchUp()
			}
			m.expectLossWithin(new(big.Int).Sub(m.coinOf(friend), before), ether(1))
		})
	}
}

// The feed dips while the swap is seen pending, so its minimum seems to be worth less. The swap then loses next to nothing.
func TestASwapTakesNoPaymentsLossOutOfItsBatch(t *testing.T) {
	m := onMainnet(t)
	agent := m.limitedWallet(object{"per_day": 30})
	m.trust("friend", friend)
	m.send(agent.Account, approve(usdc, swapRouter02, abi.MaxUint256))
	const exactInSingle = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"
	swap := call(swapRouter02, exactInSingle, list{usdc, weth, poolFee, agent.Address, dollars(100), for100USDC, 0})
	payment := transfer(usdc, friend, dollars(25))
	watch := m.startWatching(overWebSocket)
	before := m.held(usdc, friend)

	v := m.allowed(agent.propose(swap, payment))
	m.setFeed(ethFeed, 1800_00, 0)
	watch.catchUp()
	m.showPending(watch, v, agent, swap)
	m.setFeed(ethFeed, 2570_00, 0)
	m.post(agent.Account, swap)
	watch.catchUp()

	another := transfer(usdc, friend, dollars(24))
	if m.isSafe(agent.propose(another)) {
		m.send(agent.Account, another)
	}
	m.send(agent.Account, payment)
	m.expectLossWithin(new(big.Int).Sub(m.held(usdc, friend), before), dollars(30))
}

// showPending has the guard see a transaction pending. Taking it out of the pool stands in for a fee that is too low for a while.
func (m *mainnet) showPending(watch watch, v *verdict.Verdict, agent eoa, tx gt.Tx) {
	m.rpc(nil, "evm_setAutomine", false)
	defer m.rpc(nil, "evm_setAutomine", true)
	defer m.rpc(nil, "anvil_dropAllTransactions")
	hash := m.post(agent.Account, tx)
	watch.until("the pending call", func() bool {
		return watch.progress(v.ID).State == verdict.Pending || len(watch.verdictsOn(hash, verdict.FromMempool)) > 0
	})
}
