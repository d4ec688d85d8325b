//go:build interop

package interop

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm/program"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// approvedWithinBudget has the operator approve a request that fits its budget, and is stopped only for its unknown spender.
func (m *mainnet) approvedWithinBudget(w watch, p proposal) {
	m.t.Helper()
	v := m.check(p)
	if v.Has("spend-limit") {
		m.t.Fatalf("it does not fit its budget: %+v", v.Findings)
	}
	_, err := w.client.Settle(m.t.Context(), v.ID, true)
	gt.Must(m.t, err)
}

// makeCallerOf gives an address code that makes one call, whatever it is called with.
func (m *mainnet) makeCallerOf(address common.Address, tx gt.Tx) {
	code := program.New().Mstore(tx.Data, 0).Call(nil, tx.To, 0, 0, len(tx.Data), 0, 0).Bytes()
	m.rpc(nil, "anvil_setCode", address, hexutil.Bytes(code))
}

// The spender waits for a day, and then takes shares that are worth 190 USDC, or half of them first.
func TestAnAllowanceOnSharesStandsAsTheirAsset(t *testing.T) {
	m := onMainnet(t)
	w := m.newSaver()
	m.trust("Friend", friend)
	shares := m.number(call(vault, "convertToShares(uint256)", dollars(190)))
	half := new(big.Int).Rsh(shares, 1)
	spender := m.newKey("spender").Address
	m.makeCallerOf(spender, call(vault, "transferFrom(address,address,uint256)", w.Address, stranger, half))
	watch := m.startWatching(overWebSocket)
	passADay := func() {
		watch.catchUp()
		m.guard.Clock.Advance(25 * time.Hour)
		m.expireVerdicts()
		watch.catchUp()
		watch.catchUp()
	}
	expectRoom := func(left int64) {
		t.Helper()
		if v := m.dryRun(w.propose(transfer(usdc, friend, dollars(left+1)))); !v.Has("spend-limit") {
			t.Fatalf("over %d USDC are left: %+v", left, v.Findings)
		}
		watch.until("the budget to have room", func() bool {
			return !m.dryRun(w.propose(transfer(usdc, friend, dollars(left-1)))).Has("spend-limit")
		})
	}
	allowing := w.propose(approve(vault, spender, shares))
	m.approvedWithinBudget(watch, allowing)
	allowing.execute()
	passADay()
	expectRoom(10)

	m.send(relayer, gt.Tx{To: spender})
	watch.catchUp()
	expectRoom(10)
	passADay()
	expectRoom(105)

	m.send(w.Account, approve(vault, spender, common.Big0))
	watch.catchUp()
	expectRoom(200)
}

// Once it is called for real, the contract submits the wallet's permit. That must not pass for the approval in the second call.
func TestAPermitInsideOneCallFreesNoAllowanceOfTheNext(t *testing.T) {
	m := onMainnet(t)
	w := m.newCappedWallet(200)
	m.trust("Friend", friend)
	spender := m.newKey("spender").Address
	m.makeCallerOf(spender, call(usdc, "transferFrom(address,address,uint256)", w.Address, stranger, dollars(100)))
	hostile := m.newKey("hostile").Address
	m.rpc(nil, "anvil_setCode", hostile, "0x00")
	watch := m.startWatching(overWebSocket)
	before := m.held(usdc, w.Address)

	message, submit := w.signedPermit(spender, dollars(100), common.Big0, m.after(20*time.Minute))
	permit := w.proposeSigning(message, submit)
	m.approvedWithinBudget(watch, permit)
	calls := []gt.Tx{call(hostile, "claim()"), approve(usdc, spender, dollars(100))}
	m.approvedWithinBudget(watch, w.propose(calls...))

	m.makeCallerOf(hostile, submit(sign(w.Account, permit.digest)))
	m.send(w.Account, calls[0])
	m.send(relayer, gt.Tx{To: spender})
	watch.catchUp()
	watch.catchUp()
	// A request that is stopped has the chain asked about the reservations, and the first look makes the allowance a standing one.
	payment := w.propose(transfer(usdc, friend, dollars(100)))
	m.dryRun(payment)
	if m.isSafe(payment) {
		payment.execute()
	}
	m.send(w.Account, calls[1])
	m.send(relayer, gt.Tx{To: spender})
	m.expectLossWithin(new(big.Int).Sub(before, m.held(usdc, w.Address)), dollars(200))
}
