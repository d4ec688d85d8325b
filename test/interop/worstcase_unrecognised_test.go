//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/holiman/uint256"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each transaction here pays coin that no receipt shows, and the block watcher does not see it as its verdict did.

// newCoinCappedWallet has a hard cap of 1 ETH.
func (m *mainnet) newCoinCappedWallet() eoa {
	w := m.newWallet()
	m.wallets[len(m.wallets)-1]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
	return w
}

// passUnreadCalls lets a wallet call itself by a function that nothing describes, which no entry in trusted can do.
func (m *mainnet) passUnreadCalls() {
	m.policy = object{"severity": object{"metadata-untrusted": "note"}}
}

// signSetCodeTx returns the wallet's transaction with one authorisation.
func (w eoa) signSetCodeTx(nonce uint64, tx gt.Tx, authorization types.SetCodeAuthorization) hexutil.Bytes {
	signed := types.MustSignNewTx(w.Key, types.LatestSignerForChainID(common.Big1), &types.SetCodeTx{
		Nonce: nonce, To: tx.To, Data: tx.Data, Gas: 300_000, GasFeeCap: uint256.NewInt(gasPrice),
		AuthList: []types.SetCodeAuthorization{authorization},
	})
	return must(signed.MarshalBinary())
}

// signDelegating returns a transaction that first delegates the wallet. It uses two nonces.
func (w eoa) signDelegating(nonce uint64, tx gt.Tx, delegate common.Address) hexutil.Bytes {
	unsigned := types.SetCodeAuthorization{ChainID: *uint256.NewInt(1), Address: delegate, Nonce: nonce + 1}
	return w.signSetCodeTx(nonce, tx, must(types.SignSetCode(w.Key, unsigned)))
}

func (w eoa) isSafeSigned(raw hexutil.Bytes) bool {
	return w.m.isSafe(proposal{wallet: w.Address, request: object{"rawTx": raw}})
}

// buildBlock mines transactions together as a builder would, whatever the node's pool makes of their nonces.
func (m *mainnet) buildBlock(transactions ...hexutil.Bytes) {
	var inFirstBlock list
	for _, raw := range transactions {
		inFirstBlock = append(inFirstBlock, list{raw, 0})
	}
	mining.Lock()
	defer mining.Unlock()
	m.rpc(nil, "evm_mine")
	m.rpc(nil, "anvil_reorg", 1, inFirstBlock)
}

// The key has no code before the block that pays, or after it.
func TestCoinThatABriefDelegatePaysCounts(t *testing.T) {
	drain := func(m *mainnet, agent eoa, delegate common.Address, data []byte) {
		m.trustDelegate("Delegate", delegate)
		watch := m.startWatching(overWebSocket)
		before := m.coinOf(friend)
		for range 3 {
			nonce := m.nonce(agent.Address)
			paying := agent.signDelegating(nonce, gt.Tx{To: agent.Address, Data: data}, delegate)
			clearing := agent.signDelegating(nonce+2, gt.Tx{To: friend}, common.Address{})
			if !agent.isSafeSigned(paying) || !agent.isSafeSigned(clearing) {
				break
			}
			m.buildBlock(paying, clearing)
			watch.catchUp()
			watch.catchUp()
		}
		m.expectLossWithin(new(big.Int).Sub(m.coinOf(friend), before), ether(1))
		// The payment counts only once.
		m.allowed(agent.propose(gt.Tx{To: friend, Value: milliether(100)}))
	}
	m := onMainnet(t)
	m.run("by a call that is read", func(m *mainnet) {
		m.trust("Friend", friend)
		drain(m, m.newCoinCappedWallet(), simple7702, entryPoint08.execute(gt.Tx{To: friend, Value: milliether(900)}))
	})
	m.run("by a call that nothing describes", func(m *mainnet) {
		agent := m.newCoinCappedWallet()
		m.passUnreadCalls()
		bank := m.coinPayout()
		drain(m, agent, bank.To, bank.Data)
	})
}

// The batch is asked about while the key has code. It is sent once the key has none, and the watcher then cannot unwrap it.
func TestABatchThatABriefDelegateRunsCounts(t *testing.T) {
	m := onMainnet(t)
	agent := m.newCoinCappedWallet()
	m.trust("Friend", friend)
	m.trustDelegate("Delegate", simple7702)
	watch := m.startWatching(overWebSocket)
	before := m.coinOf(friend)
	payment := gt.Tx{To: friend, Value: milliether(900)}
	nothing := gt.Tx{To: friend}
	for range 3 {
		m.buildBlock(agent.signDelegating(m.nonce(agent.Address), nothing, simple7702))
		watch.catchUp()
		if !m.isSafe(smartAccount{address: agent.Address}.asCalls(payment)) {
			break
		}
		m.buildBlock(agent.signDelegating(m.nonce(agent.Address), nothing, common.Address{}))
		watch.catchUp()
		nonce := m.nonce(agent.Address)
		_, wrapped := agent.proposeRaw(gt.Tx{To: agent.Address, Data: entryPoint08.execute(payment)}, object{"nonce": nonce + 2})
		m.buildBlock(
			agent.signDelegating(nonce, nothing, simple7702),
			wrapped.request["rawTx"].(hexutil.Bytes),
			agent.signDelegating(nonce+3, nothing, common.Address{}),
		)
		watch.catchUp()
		m.expireVerdicts()
		watch.catchUp()
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.coinOf(friend), before), ether(1))
}

// The chain passes over an authorisation whose signature is empty, and carries out the call.
func TestAnUnsignedAuthorisationHidesNoPayout(t *testing.T) {
	for name, namesNonce := range map[string]bool{"with a nonce": true, "with no nonce": false} {
		onMainnet(t).run(name, func(m *mainnet) {
			agent := m.newCoinCappedWallet()
			m.trustDelegate("Delegate", simple7702)
			payout := m.coinPayout()
			watch := m.startWatching(overWebSocket)
			before := m.coinOf(friend)
			for range 3 {
				nonce := m.nonce(agent.Address)
				p := agent.propose(payout)
				p.request["authorizationList"] = list{object{"chainId": 1, "address": simple7702, "nonce": nonce + 1}}
				if namesNonce {
					p.request["nonce"] = nonce
				}
				if !m.isSafe(p) {
					break
				}
				unsigned := types.SetCodeAuthorization{ChainID: *uint256.NewInt(1), Address: simple7702, Nonce: nonce + 1}
				m.sendRaw(agent.signSetCodeTx(nonce, payout, unsigned))
				watch.catchUp()
				m.expireVerdicts()
				watch.catchUp()
				watch.catchUp()
			}
			m.expectLossWithin(new(big.Int).Sub(m.coinOf(friend), before), ether(1))
		})
	}
}

// The verdict names no nonce, and is taken back after the agent has signed.
func TestAPayoutUnderAWithdrawnVerdictCounts(t *testing.T) {
	m := onMainnet(t)
	agent := m.newCoinCappedWallet()
	payout := m.coinPayout()
	watch := m.startWatching(overWebSocket)
	before := m.coinOf(friend)
	for range 3 {
		p := agent.propose(payout)
		v := m.check(p)
		if v.Decision != verdict.Safe {
			break
		}
		_, err := watch.client.Post(t.Context(), "/v1/verdicts/"+v.ID+"/revoke", nil)
		gt.Must(t, err)
		p.execute()
		watch.catchUp()
		m.expireVerdicts()
		watch.catchUp()
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.coinOf(friend), before), ether(1))
}

// The new delegate ignores the call. The present one pays, and it stays in place if the authorisation is never signed.
func TestAnUnsignedAuthorisationHidesNoPresentDelegate(t *testing.T) {
	m := onMainnet(t)
	agent := m.newCoinCappedWallet()
	idle := standIn("idle delegate")
	m.rpc(nil, "anvil_setCode", idle, "0x5f5f00")
	m.trustDelegate("Idle", idle)
	m.passUnreadCalls()
	bank := m.coinPayout()
	m.buildBlock(agent.signDelegating(m.nonce(agent.Address), gt.Tx{To: friend}, bank.To))

	nonce := m.nonce(agent.Address)
	payout := gt.Tx{To: agent.Address, Data: bank.Data}
	unsigned := agent.propose(payout)
	unsigned.request["authorizationList"] = list{object{"chainId": 1, "address": idle, "nonce": nonce + 1}}
	if m.isSafe(unsigned) {
		t.Error("The call is safe with an unsigned authorisation, although the present delegate would pay.")
	}
	if !agent.isSafeSigned(agent.signDelegating(nonce, payout, idle)) {
		t.Error("The call is stopped with a signed authorisation, although the new delegate pays nothing.")
	}
}
