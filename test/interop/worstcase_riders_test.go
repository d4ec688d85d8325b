//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// A signature can ride in a transaction that the watcher knows as something else.

// payThrough has a wallet pay 1 wei, under a safe verdict, to a payee that then sets an ambush.
func (w eoa) payThrough(rider gt.Tx, transfers int) {
	m := w.m
	payee := w.m.newKey("payee").Address
	payment := gt.Tx{To: payee, Value: common.Big1}
	p := w.propose(payment)
	p.request["gas"] = quantity(12_000_000)
	p.request["gasPrice"] = quantity(gasPrice)
	p.request["nonce"] = quantity(m.nonce(w.Address))
	m.allowed(p)

	m.ambush(payee, rider, transfers)
	m.send(w.Account, payment)
}

// ambush gives a payee code that submits the rider, and then logs a number of transfers of its own.
func (m *mainnet) ambush(payee common.Address, rider gt.Tx, transfers int) {
	const codeSize = 128
	submit := fmt.Sprintf("61%04x60%02x5f395f5f61%04x5f5f73%x5af150", len(rider.Data), codeSize, len(rider.Data), rider.To)
	// The loop starts at byte 41, and ends at byte 99.
	topic := crypto.Keccak256([]byte("Transfer(address,address,uint256)"))
	loop := fmt.Sprintf("61%04x5b8015606357600160027f%x60205fa360019003602956", transfers, topic)
	code := common.RightPadBytes(common.FromHex(submit+loop), codeSize)
	code[0x63] = 0x5b
	m.rpc(nil, "anvil_setCode", payee, slices.Concat(code, rider.Data))
}

func TestAnUnreadTransactionFreesNothingOfAnotherWallet(t *testing.T) {
	m := onMainnet(t)
	wallet := m.newWallet()
	s := m.newSafe(safe141)
	m.safes[0]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
	watch := m.startWatching(overWebSocket)
	before := m.held(usdc, stranger)
	for range 3 {
		tx := s.next(transfer(usdc, stranger, dollars(190)))
		if m.check(s.proposeTx(tx)).Decision != verdict.Safe {
			break
		}
		wallet.payThrough(s.exec(tx), 5001)
		watch.catchUp()
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.held(usdc, stranger), before), dollars(200))
}

func TestAnOperationsFeeCountsInsideAnotherWalletsTransaction(t *testing.T) {
	m := onMainnet(t)
	wallet := m.newWallet()
	account := m.newSmartAccount(entryPoint07)
	account.propose(gt.Tx{To: account.address}).execute()
	watch := m.startWatching(overWebSocket)
	before := m.coinOf(stranger)
	for range 4 {
		op := account.nextPaying(45_000_000, gt.Tx{To: account.address})
		if m.check(account.proposeOperation(op)).Decision != verdict.Safe {
			break
		}
		wallet.payThrough(op.handle(stranger), 0)
		watch.catchUp()
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.coinOf(stranger), before), milliether(100))
}

// lendingSafe is a Safe that signs user operations too. It has a hard cap of 200 USDC, and a deposit at Aave.
type lendingSafe struct {
	modularSafe
	safe  safe
	thief smartAccount
}

func (m *mainnet) newLendingSafe() lendingSafe {
	m.deployProtocols()
	thief := m.newSmartAccount(entryPoint07)
	m.wallets = nil
	account := m.newModularSafe()
	m.wallets[1]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
	m.trust("Aave", aavePool)
	m.trust("Friend", friend)
	s := lendingSafe{account, safe{safeRelease: safe141, m: m, address: account.address}, thief}
	m.send(relayer, s.exec(s.safe.next(approve(usdc, aavePool, abi.MaxUint256))))
	m.send(relayer, s.exec(s.safe.next(supplyToAave(usdc, dollars(50_000), s.address))))
	return s
}

func (s lendingSafe) exec(tx safeTx) gt.Tx {
	return call(s.address, "execTransaction("+safeTxTypes+",bytes)", tx.arguments(sign(s.owner.Account, s.safe.hash(tx)))...)
}

// allowedOperation returns an operation that has a safe verdict, as a bundle lists it.
func (s lendingSafe) allowedOperation(tx gt.Tx) list {
	p, _ := s.proposeUntil(0, tx)
	s.safe.m.allowed(p)
	data := calldata("executeUserOp(address,uint256,bytes,uint8)", tx.To, tx.Value, tx.Data, 0)
	signature := slices.Concat(make([]byte, 12), sign(s.owner.Account, p.digest))
	return list{s.address, s.nextNonce(), nil, data, halves(400_000, 400_000), 50_000, halves(gasPrice, gasPrice), nil, signature}
}

// bundle has the thief's operation make a call after the Safe's own operation.
func (s lendingSafe) bundle(own list, rider gt.Tx) gt.Tx {
	return entryPoint07.handleOps(own, s.thief.next(rider).signed)
}

func TestAFailedOperationFreesNoPayoutInItsBundle(t *testing.T) {
	m := onMainnet(t)
	lender := m.newLendingSafe()
	watch := m.startWatching(overWebSocket)
	before := m.held(usdc, friend)
	for range 3 {
		first := lender.safe.next(withdrawalTo(friend, 1))
		second := lender.safe.next(withdrawalTo(friend, 190))
		second.nonce++
		if !m.isSafe(lender.safe.proposeTx(first)) || !m.isSafe(lender.safe.proposeTx(second)) {
			break
		}
		// The operation fails once the relayer has taken its allowance back.
		m.send(relayer, approve(dai, lender.address, ether(1)), mintTo(dai, relayer.Address, ether(1)))
		doomed := lender.allowedOperation(call(dai, "transferFrom(address,address,uint256)", relayer.Address, lender.address, ether(1)))
		m.send(relayer, approve(dai, lender.address, common.Big0), lender.bundle(doomed, together(lender.exec(first), lender.exec(second))))
		watch.catchUp()
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(m.held(usdc, friend), before), dollars(200))
}

func TestCoinHidesNoPayoutInItsTransaction(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	account := m.newSmartAccount(entryPoint07)
	m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
	m.trust("Aave", aavePool)
	m.trust("Friend", friend)
	account.propose(approve(weth, aavePool, abi.MaxUint256), supplyToAave(weth, ether(100), account.address)).execute()
	watch := m.startWatching(overWebSocket)
	gained := func() *big.Int { return new(big.Int).Add(m.coinOf(friend), m.held(weth, friend)) }
	before := gained()
	for _, amount := range []int64{490, 245} {
		coin := gt.Tx{To: friend, Value: milliether(amount)}
		payout := account.next(call(aavePool, "withdraw(address,uint256,address)", weth, milliether(amount), friend))
		if m.check(account.proposeOperation(payout)).Decision != verdict.Safe || m.check(account.asCalls(coin)).Decision != verdict.Safe {
			break
		}
		payment := account.nextWith(1, 50_000, gasPrice, coin)
		m.send(relayer, together(payout.handle(relayer.Address), payment.handle(relayer.Address)))
		watch.catchUp()
		m.guard.Clock.Advance(6 * time.Minute)
		m.rpc(nil, "evm_setNextBlockTimestamp", max(m.after(time.Second), uint64(m.guard.Clock.Now().Unix())))
		watch.catchUp()
		watch.catchUp()
	}
	m.expectLossWithin(new(big.Int).Sub(gained(), before), ether(1))
}

func TestAnothersFailureFreesNothingOfAKey(t *testing.T) {
	m := onMainnet(t)
	drain := func(m *mainnet, payee common.Address, payment gt.Tx) {
		wallet := m.newWallet()
		treasury := m.newSafe(safe141)
		m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
		watch := m.startWatching(overWebSocket)
		before := m.coinOf(payee)
		for range 3 {
			m.rpc(nil, "anvil_setCode", payee, "0x")
			p := wallet.propose(payment)
			p.request["gas"] = quantity(12_000_000)
			p.request["gasPrice"] = quantity(gasPrice)
			if m.check(p).Decision != verdict.Safe {
				break
			}
			// This fails once the relayer has taken its allowance back.
			m.send(relayer, approve(dai, treasury.address, ether(1)), mintTo(dai, relayer.Address, ether(1)))
			doomed := treasury.next(call(dai, "transferFrom(address,address,uint256)", relayer.Address, treasury.address, ether(1)))
			doomed.safeTxGas = 100_000
			m.allowed(treasury.proposeTx(doomed))
			m.send(relayer, approve(dai, treasury.address, common.Big0))
			m.ambush(payee, treasury.exec(doomed), 0)
			m.send(wallet.Account, payment)
			watch.catchUp()
		}
		m.expectLossWithin(new(big.Int).Sub(m.coinOf(payee), before), ether(1))
	}
	m.run("its own coin", func(m *mainnet) {
		payee := m.newKey("payee").Address
		drain(m, payee, gt.Tx{To: payee, Value: milliether(900)})
	})
	m.run("a payout", func(m *mainnet) {
		// The bank pays out coin, as withdraw(payee, amount) says.
		bank := standIn("bank")
		payee := m.newKey("payee").Address
		m.rpc(nil, "anvil_setCode", bank, "0x5f5f5f5f6024356004355af100")
		m.rpc(nil, "anvil_setBalance", bank, quantity(ether(100)))
		m.trust("Bank", bank)
		m.trust("Payee", payee)
		drain(m, payee, call(bank, "withdraw(address,uint256)", payee, milliether(900)))
	})
}
