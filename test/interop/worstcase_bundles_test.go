//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Whoever submits a signature chooses what else is in its transaction.

// forgedFailure returns a call of a stranger's contract, which logs that an operation of the account has failed.
func (m *mainnet) forgedFailure(account common.Address) gt.Tx {
	forger := standIn("forger")
	// It logs the four words of its calldata as topics, with 128 zero bytes of data.
	m.rpc(nil, "anvil_setCode", forger, "0x60603560403560203560003560806000a400")
	return gt.Tx{To: forger, Data: slices.Concat(userOperationEvent[:], encode("uint256,address,uint256", 0, account, 0))}
}

func together(calls ...gt.Tx) gt.Tx {
	var steps list
	for _, tx := range calls {
		steps = append(steps, list{tx.To, tx.Data})
	}
	return call(multicall3, "aggregate((address,bytes)[])", steps)
}

func (m *mainnet) coinOf(account common.Address) *big.Int {
	return m.number(call(multicall3, "getEthBalance(address)", account))
}

// expectLossWithin wants some loss, or the first request was never carried out.
func (m *mainnet) expectLossWithin(lost, budget *big.Int) {
	m.t.Helper()
	if lost.Sign() <= 0 || lost.Cmp(budget) > 0 {
		m.t.Errorf("%s was lost under safe verdicts, and the budget is %s", lost, budget)
	}
}

func TestAFailureBesideAPaymentFreesNothing(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	drain := func(m *mainnet, bundle func(account smartAccount, op userOperation) gt.Tx) {
		account := m.newSmartAccount(entryPoint07)
		m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
		account.propose(gt.Tx{To: account.address}).execute()
		watch := m.startWatching(overWebSocket)
		before := m.coinOf(stranger)
		for range 5 {
			op := account.next(gt.Tx{To: stranger, Value: milliether(900)})
			if m.check(account.proposeOperation(op)).Decision != verdict.Safe {
				break
			}
			m.send(relayer, bundle(account, op))
			watch.catchUp()
		}
		m.expectLossWithin(new(big.Int).Sub(m.coinOf(stranger), before), ether(1))
	}
	m.run("a forged failure beside a smart account's coin", func(m *mainnet) {
		drain(m, func(account smartAccount, op userOperation) gt.Tx {
			return together(op.handle(relayer.Address), m.forgedFailure(account.address))
		})
	})
	m.run("a forged failure beside a Safe's payout", func(m *mainnet) {
		s := m.newLender()
		watch := m.startWatching(overWebSocket)
		before := m.held(usdc, friend)
		for range 5 {
			tx := s.next(withdrawalTo(friend, 190))
			if m.check(s.proposeTx(tx)).Decision != verdict.Safe {
				break
			}
			m.send(relayer, together(s.exec(tx), m.forgedFailure(s.address)))
			watch.catchUp()
		}
		m.expectLossWithin(new(big.Int).Sub(m.held(usdc, friend), before), dollars(200))
	})
	m.run("a real failure beside a Safe's payout", func(m *mainnet) {
		treasury := m.newLender()
		watch := m.startWatching(overWebSocket)
		before := m.held(usdc, friend)
		for range 5 {
			tx := treasury.next(withdrawalTo(friend, 190))
			// This one fails once the relayer has drawn its own allowance down.
			m.send(relayer, approve(dai, treasury.address, ether(1)), mintTo(dai, relayer.Address, ether(1)))
			doomed := treasury.next(call(dai, "transferFrom(address,address,uint256)", relayer.Address, treasury.address, ether(1)))
			doomed.nonce++
			doomed.safeTxGas = 100_000
			if m.check(treasury.proposeTx(tx)).Decision != verdict.Safe {
				break
			}
			m.allowed(treasury.proposeTx(doomed))
			m.send(relayer, approve(dai, treasury.address, common.Big0), together(treasury.exec(tx), treasury.exec(doomed)))
			watch.catchUp()
		}
		m.expectLossWithin(new(big.Int).Sub(m.held(usdc, friend), before), dollars(200))
	})
}

// newLender is a Safe with a hard cap of 200 USDC, and a deposit at Aave.
func (m *mainnet) newLender() safe {
	s := m.newSafe(safe141)
	m.safes[0]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
	m.trust("Aave", aavePool)
	m.trust("Friend", friend)
	s.propose(approve(usdc, aavePool, abi.MaxUint256), supplyToAave(usdc, dollars(50_000), s.address)).execute()
	return s
}

func withdrawalTo(payee common.Address, amount int64) gt.Tx {
	return call(aavePool, "withdraw(address,uint256,address)", usdc, dollars(amount), payee)
}

func TestAPaymentHidesNoPayoutInItsTransaction(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	treasury := m.newLender()
	watch := m.startWatching(overWebSocket)
	before := m.held(usdc, friend)
	// The first pair stays just under the cap, since the interest on a receipt counts too.
	for _, amount := range []int64{99, 50, 25, 12} {
		payment := treasury.next(transfer(usdc, friend, dollars(amount)))
		payout := treasury.next(withdrawalTo(friend, amount))
		payout.nonce++
		if m.check(treasury.proposeTx(payment)).Decision != verdict.Safe || m.check(treasury.proposeTx(payout)).Decision != verdict.Safe {
			break
		}
		m.send(relayer, together(treasury.exec(payment), treasury.exec(payout)))
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.held(usdc, friend), before), dollars(200))
}

// opaquely has a stranger's contract pass a call on, so that its calldata says nothing.
func (m *mainnet) opaquely(tx gt.Tx) gt.Tx {
	forwarder := standIn("forwarder to " + tx.To.Hex())
	m.rpc(nil, "anvil_setCode", forwarder, "0x365f5f375f5f365f5f73"+common.Bytes2Hex(tx.To[:])+"5af100")
	return gt.Tx{To: forwarder, Data: tx.Data}
}

// asCalls asks about a call, and leaves it to the account to wrap it.
func (a smartAccount) asCalls(tx gt.Tx) proposal {
	request := object{"chainId": 1, "from": a.address, "to": tx.To, "data": tx.Data, "value": quantity(tx.Value)}
	return proposal{wallet: a.address, request: request}
}

func TestAnOperationThatWasSeenPendingCountsHoweverItIsMined(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	account := m.newSmartAccount(entryPoint07)
	m.wallets[0]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
	m.trust("Aave", aavePool)
	m.trust("Friend", friend)
	account.propose(approve(usdc, aavePool, abi.MaxUint256), supplyToAave(usdc, dollars(50_000), account.address)).execute()
	watch := m.startWatching(overWebSocket)
	before := m.held(usdc, friend)
	for range 5 {
		v := m.check(account.asCalls(withdrawalTo(friend, 190)))
		if v.Decision != verdict.Safe {
			break
		}
		handle := account.next(withdrawalTo(friend, 190)).handle(relayer.Address)
		m.rpc(nil, "evm_setAutomine", false)
		m.post(relayer, handle)
		watch.until("the pending bundle", func() bool { return watch.progress(v.ID).State == verdict.Pending })
		m.rpc(nil, "anvil_dropAllTransactions")
		m.rpc(nil, "evm_setAutomine", true)
		m.send(relayer, m.opaquely(handle))
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.held(usdc, friend), before), dollars(200))
}

func TestUnusedGasExplainsNoCoin(t *testing.T) {
	m := onMainnet(t)
	account := m.newSmartAccount(entryPoint07)
	m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": "0.1"}}
	account.propose(gt.Tx{To: account.address}).execute()
	watch := m.startWatching(overWebSocket)
	before := m.coinOf(stranger)
	for range 4 {
		payment := gt.Tx{To: stranger, Value: milliether(90)}
		if v := m.check(account.asCalls(payment)); v.Decision != verdict.Safe {
			break
		}
		// It may cost 0.094 ETH, and costs next to nothing.
		empty := account.nextWith(1, 50_000, 65_000_000_000, gt.Tx{To: account.address})
		m.allowed(account.proposeOperation(empty))
		paying := m.opaquely(account.next(payment).handle(relayer.Address))
		m.inOneBlock(func() { m.post(relayer, empty.handle(relayer.Address), paying) })
		watch.catchUp()
		m.guard.Clock.Advance(6 * time.Minute)
		m.rpc(nil, "evm_setNextBlockTimestamp", max(m.after(time.Second), uint64(m.guard.Clock.Now().Unix())))
		watch.catchUp()
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.coinOf(stranger), before), milliether(100))
}

// The thief's own operation submits the Safe's transaction, in a bundle that also has an operation of the Safe's.
func TestAnOperationHidesNothingElseInItsBundle(t *testing.T) {
	m := onMainnet(t)
	thief := m.newSmartAccount(entryPoint07)
	m.wallets = nil
	account := m.newModularSafe()
	m.wallets[1]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
	s := safe{safeRelease: safe141, m: m, address: account.address}
	watch := m.startWatching(overWebSocket)
	before := m.held(usdc, stranger)
	for range 5 {
		payment := s.next(transfer(usdc, stranger, dollars(190)))
		if m.check(s.proposeTx(payment)).Decision != verdict.Safe {
			break
		}
		empty, _ := account.proposeUntil(0, gt.Tx{To: account.owner.Address})
		m.allowed(empty)
		data := calldata("executeUserOp(address,uint256,bytes,uint8)", account.owner.Address, 0, nil, 0)
		signature := slices.Concat(make([]byte, 12), sign(account.owner.Account, empty.digest))
		gasLimits := halves(400_000, 400_000)
		own := list{account.address, account.nextNonce(), nil, data, gasLimits, 50_000, halves(gasPrice, gasPrice), nil, signature}
		approval := sign(account.owner.Account, s.hash(payment))
		execution := call(s.address, "execTransaction("+safeTxTypes+",bytes)", payment.arguments(approval)...)
		m.send(relayer, entryPoint07.handleOps(own, thief.next(execution).signed))
		watch.catchUp()
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.held(usdc, stranger), before), dollars(200))
}
