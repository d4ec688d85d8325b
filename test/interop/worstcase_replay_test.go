//go:build interop

package interop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// The owners of a Safe before 1.3.0 sign no chain, so what is judged on one chain can be replayed on another.

// startGuardWithTwins adds a second chain, on which these addresses are contracts.
func (m *mainnet) startGuardWithTwins(second anvil, twins ...common.Address) {
	for _, twin := range twins {
		second.place(twin, devnet.Code("Turncoat"))
	}
	entry := fmt.Sprintf(`chains: {second: {id: 1337, rpc: [%q], max_head_age: "off", safe_api: "off", %s}, `, second.url, neverPolls)
	m.guard = gt.Start(m.t, strings.Replace(m.configText(shared.url, neverPolls), "chains: {", entry, 1))
}

func TestASafeTransactionThatAnotherChainWouldTake(t *testing.T) {
	second := startAnvil(t)
	m := onMainnet(t)
	old := m.newSafe(safe111)
	oldAndAlone := m.newSafe(safe111)
	current := m.newSafe(safe130)
	owner := eoa{old.owners[0], m}
	m.fund(owner.Address)
	m.configure(&m.wallets, "owner", owner.Address)
	m.trust("Friend", friend)
	m.startGuardWithTwins(second, old.address, current.address)
	pay := transfer(usdc, friend, dollars(25))

	tx := old.next(pay)
	for _, p := range []proposal{old.proposeTx(tx), old.proposeAsTypedData(tx), owner.propose(old.exec(tx))} {
		m.expectFinding(m.check(p), verdict.Review, "chain-mismatch")
	}
	// An approval on chain cannot be replayed, but it needs a verdict that authorises the transaction.
	approval := call(old.address, "approveHash(bytes32)", old.hash(tx))
	m.expectFinding(m.check(owner.propose(approval)), verdict.Review, "safe-opaque-approval")

	for _, s := range []safe{oldAndAlone, current} {
		m.allowed(s.propose(pay))
		m.allowed(owner.propose(s.exec(s.next(pay))))
	}

	// A Safe that is upgraded here may still be old on the other chain, and take this signature there.
	posingAsOld := current
	posingAsOld.safeRelease = safe111
	m.expectFinding(m.check(posingAsOld.proposeAsTypedData(current.next(pay))), verdict.Reject, "safe-hash-mismatch")
}
