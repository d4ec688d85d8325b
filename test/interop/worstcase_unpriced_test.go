//go:build interop

package interop

import (
	"testing"

	"github.com/clearwatch/clearwatch/verdict"
)

// A usd limit does not count a token that has no price. That token takes its owner's limit along, as far as the ledger knows of it.
func TestAUSDLimitTakesOverNoLimitOnAnUnpricedToken(t *testing.T) {
	m := onMainnet(t)
	token := m.newContract("VotesToken")
	owner := m.newWallet()
	sibling := m.limitedWallet(object{"per_day": 30})
	m.trust("Friend", friend)
	whole := m.newWholeVault(token, owner.Address)
	m.wallets[0]["limits"] = list{object{"asset": token, "per_day": "0.000001"}, object{"asset": whole, "per_day": "0.000001"}}

	redemption := owner.propose(redeemAll(whole, sibling.Address, owner.Address))
	v := m.check(redemption)
	if v.Authorises {
		m.send(relayer, mintTo(token, relayer.Address, ether(1000)),
			call(whole, "deposit(uint256,address)", ether(1000), owner.Address))
		redemption.execute()
		m.allowed(sibling.propose(transfer(token, friend, ether(240))))
		t.Fatal("safe verdicts let 240 tokens go of a wallet that may lose a millionth of one")
	}
	m.expectFinding(v, verdict.Review, "spend-limit")
}
