//go:build interop

package interop

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// The node shows one transaction's transfers and not its calls, so the second call here seems to undo the first. It can be made to fail.
func TestACallInTheSameTransactionHidesNoPayoutOnTheNode(t *testing.T) {
	m := onMainnet(t)
	s := m.newSafe(safe141)
	m.safes[0]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
	escrow := m.newEscrow(m.newWallet())
	s.propose(approve(usdc, escrow, dollars(10_000)), call(escrow, "lock(address,uint256)", usdc, dollars(10_000))).execute()
	thief := m.newKey("thief")
	m.fund(thief.Address)
	m.send(thief, approve(usdc, multicall3, dollars(10_000)))
	releaseTo := func(payee common.Address) gt.Tx {
		return call(escrow, "release(address,address,uint256)", usdc, payee, dollars(10_000))
	}
	takeBack := calldata("transferFrom(address,address,uint256)", thief.Address, s.address, dollars(10_000))
	mayFail := call(multicall3, "aggregate3((address,bool,bytes)[])", list{list{usdc, true, takeBack}})

	m.expectFinding(m.check(s.propose(m.handOver(), releaseTo(thief.Address), mayFail)), verdict.Review, "spend-limit")
}
