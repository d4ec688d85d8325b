//go:build interop

package interop

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// The key is plain when its payment is judged. It is then upgraded, and makes the payment from inside a call.
func TestCoinThatAKeyPaysAfterItsUpgradeCounts(t *testing.T) {
	payment := gt.Tx{To: friend, Value: milliether(900)}
	ways := map[string]func(eoa, smartAccount){
		"in an operation": func(_ eoa, account smartAccount) {
			account.m.send(relayer, account.nextWith(1, 50_000, gasPrice, payment).handle(relayer.Address))
		},
		"in an operation beside income": func(key eoa, account smartAccount) {
			m := account.m
			handle := account.nextWith(1, 50_000, gasPrice, payment).handle(relayer.Address)
			other := m.newKey("other")
			m.send(relayer, gt.Tx{To: other.Address, Value: ether(2)})
			m.inOneBlock(func() {
				m.post(other, gt.Tx{To: key.Address, Value: ether(1)})
				m.post(relayer, handle)
			})
		},
		"in its own transaction": func(key eoa, _ smartAccount) {
			key.m.send(key.Account, gt.Tx{To: key.Address, Data: entryPoint08.execute(payment)})
		},
	}
	for name, chainKeys := range map[string]string{"with traces": "poll: 50ms", "without traces": withoutTraces} {
		for way, pay := range ways {
			onMainnet(t).run(way+" "+name, func(m *mainnet) {
				key := m.newCoinCappedWallet()
				account := smartAccount{m: m, entryPoint: entryPoint08, address: key.Address, owner: key.Account}
				m.trust("Friend", friend)
				m.trustDelegate("Delegate", simple7702)
				watch := m.watchThrough(betweenBlocks(m.t), chainKeys)
				before := m.coinOf(friend)

				m.allowed(account.asCalls(payment))
				upgrade := key.delegate(simple7702)
				m.allowed(upgrade)
				upgrade.execute()
				pay(key, account)
				watch.catchUp()
				m.expireVerdicts()
				watch.catchUp()
				watch.catchUp()
				next := key.propose(payment)
				if m.isSafe(next) {
					next.execute()
				}
				m.expectLossWithin(new(big.Int).Sub(m.coinOf(friend), before), ether(1))
			})
		}
	}
}

// proposeFile returns a Foundry file of the key's transactions, with nonces in a row.
func (w eoa) proposeFile(firstNonce uint64, transactions ...gt.Tx) proposal {
	var entries list
	for i, tx := range transactions {
		entries = append(entries, object{"transactionType": "CALL", "transaction": object{
			"from": w.Address, "to": tx.To, "gas": quantity(200_000), "value": quantity(tx.Value), "input": tx.Data,
			"nonce": hexutil.Uint64(firstNonce + uint64(i)), "chainId": "0x1",
		}})
	}
	return proposal{wallet: w.Address, request: object{"transactions": entries, "receipts": list{}, "chain": 1}}
}

// The request names its nonce, and the transaction with that nonce wraps it. The key gains its code only in the same block.
func TestAWrappedRequestCountsWhenItsDelegateIsNew(t *testing.T) {
	payment := gt.Tx{To: friend, Value: milliether(900)}
	nothing := gt.Tx{To: friend}
	for name, tc := range map[string]struct{ isPayout, isInFile, isCleared bool }{
		"a payment":                          {},
		"a payment, and then no code":        {isCleared: true},
		"a payout":                           {isPayout: true},
		"a payout, and then no code":         {isPayout: true, isCleared: true},
		"a file's payment, and then no code": {isInFile: true, isCleared: true},
	} {
		onMainnet(t).run(name, func(m *mainnet) {
			agent := m.newCoinCappedWallet()
			m.trustDelegate("Delegate", simple7702)
			call := payment
			if tc.isPayout {
				call = m.coinPayout()
			} else {
				m.trust("Friend", friend)
			}
			watch := m.startWatching(overWebSocket)
			before := m.coinOf(friend)

			nonce := m.nonce(agent.Address)
			request, _ := agent.proposeRaw(call, object{"nonce": nonce + 2})
			if tc.isInFile {
				request = agent.proposeFile(nonce+2, call, nothing)
			}
			upgrade := agent.signDelegating(nonce, nothing, simple7702)
			clearing := agent.signDelegating(nonce+3, nothing, common.Address{})
			if !m.isSafe(request) || !agent.isSafeSigned(upgrade) || tc.isCleared && !agent.isSafeSigned(clearing) {
				m.t.Fatal("a request within the budget was stopped")
			}
			_, wrapped := agent.proposeRaw(gt.Tx{To: agent.Address, Data: entryPoint08.execute(call)}, object{"nonce": nonce + 2})
			block := []hexutil.Bytes{upgrade, wrapped.request["rawTx"].(hexutil.Bytes)}
			if tc.isCleared {
				block = append(block, clearing)
			}
			m.buildBlock(block...)
			watch.catchUp()
			watch.catchUp()
			next := agent.propose(payment)
			if m.isSafe(next) {
				next.execute()
			}
			m.expectLossWithin(new(big.Int).Sub(m.coinOf(friend), before), ether(1))
		})
	}
}
