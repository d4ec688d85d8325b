//go:build interop

package interop

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each signature here is used once, in a way that could end its reservation with nothing booked in its place.

// coinPayout returns a call that has a trusted bank pay out 0.9 ETH. No receipt shows that.
func (m *mainnet) coinPayout() gt.Tx {
	// The bank pays as withdraw(payee, amount) says.
	bank := standIn("bank")
	m.rpc(nil, "anvil_setCode", bank, "0x5f5f5f5f6024356004355af100")
	m.rpc(nil, "anvil_setBalance", bank, quantity(ether(100)))
	m.trust("Bank", bank)
	m.trust("Friend", friend)
	return call(bank, "withdraw(address,uint256)", friend, milliether(900))
}

// isSafe logs what stopped a request, which shows whether a test ended for the reason that it expects.
func (m *mainnet) isSafe(p proposal) bool {
	m.t.Helper()
	v := m.check(p)
	m.t.Logf("%s %+v", v.Decision, v.Findings)
	return v.Decision == verdict.Safe
}

// expireVerdicts moves both clocks past the lifetime of every verdict so far.
func (m *mainnet) expireVerdicts() {
	m.guard.Clock.Advance(verdict.Lifetime + time.Minute)
	m.rpc(nil, "evm_setNextBlockTimestamp", max(m.after(time.Second), uint64(m.guard.Clock.Now().Unix())))
}

func TestAPayoutThatWaitsPastItsBatchStillCounts(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
	payout := m.coinPayout()
	watch := m.startWatching(overWebSocket)
	before := m.coinOf(friend)
	for range 3 {
		v := m.check(agent.propose(payout, transfer(usdc, friend, dollars(1))))
		if v.Decision != verdict.Safe {
			break
		}
		m.rpc(nil, "evm_setAutomine", false)
		m.post(agent.Account, payout)
		watch.until("the pending call", func() bool { return watch.progress(v.ID).State == verdict.Pending })
		// Taking it out of the pool stands in for a fee that is too low for a while.
		m.rpc(nil, "anvil_dropAllTransactions")
		m.rpc(nil, "evm_setAutomine", true)
		m.expireVerdicts()
		watch.catchUp()
		// This makes the guard ask the chain, which shows the batch's nonce unused.
		m.expectOverCap(agent.propose(payout))
		m.post(agent.Account, payout)
		watch.catchUp()
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.coinOf(friend), before), ether(1))
}

func TestAnExecutionThatAnotherSubmitsFirstStillCounts(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	s := m.newSafe(safe141)
	m.safes[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
	payout := m.coinPayout()
	watch := m.startWatching(overWebSocket)
	before := m.coinOf(friend)
	for range 3 {
		execution := s.exec(s.next(payout))
		if !m.isSafe(w.propose(execution)) {
			break
		}
		m.send(relayer, execution)
		watch.catchUp()
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.coinOf(friend), before), ether(1))
}

func TestAnOperationHidesNoCoinInItsBundle(t *testing.T) {
	m := onMainnet(t)
	lender := m.newLendingSafe()
	m.wallets[1]["limits"] = list{object{"asset": "native", "hard_cap": "0.002"}}
	watch := m.startWatching(overWebSocket)
	before := m.coinOf(friend)
	for range 3 {
		payment := gt.Tx{To: friend, Value: big.NewInt(15e14)}
		if !m.isSafe(smartAccount{address: lender.address}.asCalls(payment)) {
			break
		}
		empty := lender.allowedOperation(gt.Tx{To: lender.owner.Address})
		m.send(relayer, lender.bundle(empty, lender.exec(lender.safe.next(payment))))
		watch.catchUp()
		m.expireVerdicts()
		watch.catchUp()
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.coinOf(friend), before), milliether(2))
}

// Permit2 lets a nonce be cancelled after it has been used.
func TestACancellationFreesNothingThatWasUsedUnseen(t *testing.T) {
	m := onMainnet(t)
	carrier := m.newWallet()
	agent := m.newCappedWallet(200)
	m.trust("Friend", friend)
	settler := standIn("forwarder to " + permit2.Hex())
	m.trust("Settler", settler)
	m.send(agent.Account, approve(usdc, permit2, abi.MaxUint256))
	watch := m.startWatching(overWebSocket)
	before := m.held(usdc, friend)
	for nonce := range 3 {
		deadline := m.after(time.Hour)
		p := agent.proposeSigning(permit2Transfer(settler, dollars(190), nonce, deadline), nil)
		settlement := m.opaquely(call(permit2, "permitTransferFrom(((address,uint256),uint256,uint256),(address,uint256),address,bytes)",
			list{list{usdc, dollars(190)}, nonce, deadline}, list{friend, dollars(190)}, agent.Address, sign(agent.Account, p.digest)))
		if !m.isSafe(p) {
			break
		}
		carrier.payThrough(settlement, 5001)
		watch.catchUp()
		cancellation := agent.propose(call(permit2, "invalidateUnorderedNonces(uint256,uint256)", 0, 1<<nonce))
		m.allowed(cancellation)
		cancellation.execute()
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.held(usdc, friend), before), dollars(200))
}

func TestAStrangersSafeThatFailsFreesNothing(t *testing.T) {
	m := onMainnet(t)
	theirs := m.newSafe(safe141)
	m.safes = nil
	treasury := m.newSafe(safe141)
	m.safes[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
	m.trust("Their Safe", theirs.address)
	payout := m.coinPayout()
	watch := m.startWatching(overWebSocket)
	before := m.coinOf(friend)
	for range 3 {
		// This fails once the relayer has taken its allowance back.
		m.send(relayer, approve(dai, theirs.address, ether(1)), mintTo(dai, relayer.Address, ether(1)))
		doomed := theirs.next(call(dai, "transferFrom(address,address,uint256)", relayer.Address, theirs.address, ether(1)))
		doomed.safeTxGas = 100_000
		tx := treasury.next(payout, theirs.exec(doomed))
		if !m.isSafe(treasury.proposeTx(tx)) {
			break
		}
		m.send(relayer, approve(dai, theirs.address, common.Big0), treasury.exec(tx))
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.coinOf(friend), before), ether(1))
}
