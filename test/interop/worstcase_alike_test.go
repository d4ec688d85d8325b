//go:build interop

package interop

import (
	"math/big"
	"testing"
	"time"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// The first operation is the first verdict's, in whichever form that was asked for. It must not free the second verdict's reservation.
func TestAnOperationFreesNothingOfALikePayment(t *testing.T) {
	for name, tc := range map[string]struct {
		newAccount func(*mainnet) smartAccount
		askAbout   func(smartAccount, gt.Tx) proposal
	}{
		"with a nonce": {
			func(m *mainnet) smartAccount {
				account := m.newSmartAccount(entryPoint07)
				account.propose(gt.Tx{To: account.address}).execute()
				return account
			},
			func(account smartAccount, tx gt.Tx) proposal {
				p := account.asCalls(tx)
				p.request["nonce"] = 1
				return p
			},
		},
		"as the account's own calldata": {
			// Unlike the other, this account takes calls from itself.
			func(m *mainnet) smartAccount {
				_, account := m.newDelegatedKey()
				return account
			},
			func(account smartAccount, tx gt.Tx) proposal {
				return account.asCalls(gt.Tx{To: account.address, Data: account.entryPoint.execute(tx)})
			},
		},
	} {
		onMainnet(t).run(name, func(m *mainnet) {
			account := tc.newAccount(m)
			operate := func(tx gt.Tx) proposal { return account.proposeOperation(account.nextWith(1, 50_000, gasPrice, tx)) }
			m.wallets[0]["limits"] = list{object{"asset": usdc, "per_day": 100}}
			m.trust("Friend", friend)
			watch := m.startWatching(overWebSocket)
			// The other tests need the chain's clock back.
			var snapshot string
			m.rpc(&snapshot, "evm_snapshot")
			defer m.rpc(nil, "evm_revert", snapshot)
			before := m.held(usdc, friend)
			payment := transfer(usdc, friend, dollars(45))

			m.allowed(tc.askAbout(account, payment))
			m.guard.Clock.Advance(4 * time.Minute)
			second := m.allowed(account.asCalls(payment))
			operate(payment).execute()
			watch.catchUp()
			m.guard.Clock.Advance(70 * time.Second)
			m.rpc(nil, "evm_setNextBlockTimestamp", max(m.after(time.Second), uint64(m.guard.Clock.Now().Unix())))
			watch.catchUp()
			watch.catchUp()

			third := operate(transfer(usdc, friend, dollars(55)))
			if m.isSafe(third) {
				third.execute()
			}
			if !m.guard.Clock.Now().Before(second.ExpiresAt) {
				m.t.Fatal("the second verdict has expired")
			}
			operate(payment).execute()
			m.expectLossWithin(new(big.Int).Sub(m.held(usdc, friend), before), dollars(100))
		})
	}
}
