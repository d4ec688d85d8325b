//go:build interop

package interop

import (
	"testing"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// A contract that is safe to call need not be safe to hand a wallet to.

// Uniswap's position manager gives whatever tokens it has to whoever asks, and so does a wallet that runs its code.
func TestATrustedContractIsNoDelegate(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	m.trust("Positions", v3Positions)
	_, p := w.proposeRaw(gt.Tx{To: friend}, object{"authorizationList": w.authorize(v3Positions)})
	m.expectFinding(m.check(p), verdict.Reject, "delegation-untrusted")

	p.execute()
	m.send(relayer, call(w.Address, "sweepToken(address,uint256,address)", usdc, 1, stranger))
	if left := m.number(call(usdc, "balanceOf(address)", w.Address)); left.Sign() != 0 {
		t.Errorf("the delegate has left %s", left)
	}
}

func TestAnOpenExecutorGetsNoAuthority(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	w := m.newWallet()
	m.trust("Multicall3", multicall3)
	m.send(w.Account, approve(usdc, morphoBlue, dollars(500)), atMorpho("supply", morphoPayIn, dollars(500), 0, w.Address, nil))
	p := w.propose(call(morphoBlue, "setAuthorization(address,bool)", multicall3, true))
	m.expectFinding(m.check(p), verdict.Reject, "authority-grant")

	p.execute()
	take := atMorpho("withdraw", morphoPayOut, dollars(499), 0, w.Address, stranger)
	m.send(relayer, call(multicall3, "aggregate3((address,bool,bytes)[])", list{list{morphoBlue, false, take.Data}}))
}
