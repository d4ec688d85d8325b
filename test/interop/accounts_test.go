//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestSafe(t *testing.T) {
	for _, release := range safeReleases {
		testSafeRelease(t, release)
	}
}

func (m *mainnet) expectSafeTxHash(v *verdict.Verdict, want common.Hash) {
	m.t.Helper()
	if v.SafeTxHash == nil || *v.SafeTxHash != want {
		m.t.Errorf("safeTxHash = %v, want %s", v.SafeTxHash, want)
	}
}

func testSafeRelease(t *testing.T, release safeRelease) {
	pay := transfer(usdc, friend, dollars(25))
	run := func(name string, test func(m *mainnet, s safe)) {
		onMainnet(t).run(release.version+"/"+name, func(m *mainnet) { test(m, m.newSafe(release)) })
	}

	run("a payment", func(m *mainnet, s safe) {
		p := s.propose(pay)
		m.expectSafeTxHash(m.passes(p), p.digest)
	})
	run("as typed data", func(m *mainnet, s safe) {
		p := s.proposeAsTypedData(s.next(gt.Tx{To: friend, Value: ether(1)}))
		m.expectSafeTxHash(m.passes(p), p.digest)
	})
	run("a batch", func(m *mainnet, s safe) {
		m.passes(s.propose(append(sellUSDC(s.address), gt.Tx{To: friend, Value: milliether(5)})...))
	})
	run("a batch through the full MultiSend", func(m *mainnet, s safe) {
		tx := s.next(multiSend(s.multiSend, pay, transfer(usdc, stranger, dollars(30))))
		tx.operation = delegatecall
		m.passes(s.proposeTx(tx))
	})
	run("a delegatecall that mimics a transfer", func(m *mainnet, s safe) {
		// As in the theft from Bybit: the code puts the first argument in slot 0.
		mimic := m.newKey("mimic").Address
		m.rpc(nil, "anvil_setCode", mimic, "0x60043560005500")
		m.rpc(nil, "evm_mine")
		for _, target := range []common.Address{mimic, usdc} {
			tx := s.next(transfer(target, friend, dollars(25)))
			tx.operation = delegatecall
			v := m.check(s.proposeTx(tx))
			m.expectFinding(v, verdict.Reject, "safe-delegatecall")
			m.expectReading(v)
			if reading := m.reading(v); strings.Contains(reading, "25 USDC") || strings.Contains(reading, "<friend>") {
				m.t.Errorf("it reads as a transfer:\n%s", reading)
			}
		}
	})
	run("a failure that uses the nonce", func(m *mainnet, s safe) {
		tx := s.next(overpriced(s.address))
		tx.safeTxGas = 300_000
		m.flags(s.proposeTx(tx), verdict.Review, "simulation-failed")
	})
	run("a failure with no safeTxGas", func(m *mainnet, s safe) {
		v := m.check(s.propose(overpriced(s.address)))
		decision := verdict.Reject
		code := "would-revert"
		// This release never reverts for its inner call.
		if release == safe111 {
			decision = verdict.Review
			code = "simulation-failed"
		}
		if message := m.expectFinding(v, decision, code); !strings.Contains(message, "Too little received") {
			m.t.Errorf("%q lacks the inner reason", message)
		}
	})
	for name, refund := range map[string]safeTx{
		"USDC": {Tx: pay, gasToken: usdc, gasPrice: 2},
		"ETH":  {Tx: gt.Tx{To: friend, Value: ether(1)}, gasPrice: gasPrice},
	} {
		run("a refund in "+name, func(m *mainnet, s safe) {
			refund.safeTxGas = 100_000
			refund.baseGas = 50_000
			refund.refundReceiver = stranger
			// The gas used depends a little on the signatures, which the guard has not seen.
			m.slack = 50 * int64(refund.gasPrice)
			m.flags(s.proposeTx(refund), verdict.Review, "safe-gas-refund")
		})
	}
	run("a nonce ahead", func(m *mainnet, s safe) {
		tx := s.next(pay)
		tx.nonce++
		p := s.proposeTx(tx)
		execute := p.execute
		p.execute = func() *big.Int {
			s.propose(gt.Tx{To: s.address}).execute()
			return execute()
		}
		m.expectSafeTxHash(m.passes(p), p.digest)
	})
	run("executed by an owner", func(m *mainnet, s safe) {
		owner := eoa{s.owners[2], m}
		m.fund(owner.Address)
		m.configure(&m.wallets, "owner", owner.Address)
		v := m.passes(owner.propose(s.exec(s.next(pay, approve(usdc, vault, dollars(10))))))
		others := v.Effects.Others
		if !slices.ContainsFunc(others, func(e verdict.AccountChanges) bool { return e.Account == s.address }) {
			m.t.Errorf("the Safe is not among the others: %+v", others)
		}
	})
}

func TestUserOperations(t *testing.T) {
	pay := transfer(usdc, friend, dollars(25))
	for _, e := range entryPoints {
		run := func(name string, test func(m *mainnet, a smartAccount)) {
			onMainnet(t).run(e.version+"/"+name, func(m *mainnet) { test(m, m.newSmartAccount(e)) })
		}
		run("execute with a factory", func(m *mainnet, a smartAccount) { m.passes(a.propose(pay)) })
		run("executeBatch with a factory", func(m *mainnet, a smartAccount) { m.passes(a.propose(sellUSDC(a.address)...)) })
		run("execute", func(m *mainnet, a smartAccount) {
			a.propose(pay).execute()
			m.passes(a.propose(buyUSDC(universal2, msgSender, cents(2550))))
		})
		run("executeBatch by eth_sendUserOperation", func(m *mainnet, a smartAccount) {
			a.propose(pay).execute()
			p := a.propose(append(sellUSDC(a.address), pay)...)
			m.passes(p.asRPC("eth_sendUserOperation", p.request["userOperation"], e.address))
		})
		run("a call that fails", func(m *mainnet, a smartAccount) {
			v := m.check(a.propose(overpriced(a.address)))
			if v.Decision == verdict.Safe || !strings.Contains(fmt.Sprint(v.Findings), "Too little received") {
				m.t.Errorf("got %s %+v, want the inner reason", v.Decision, v.Findings)
			}
		})
		run("handleOps", func(m *mainnet, a smartAccount) {
			a.propose(pay).execute()
			bundler := m.newWallet()
			m.passes(bundler.propose(a.next(append(sellUSDC(a.address), pay)...).handle(bundler.Address)))
		})
	}
}

// overpriced asks 30 USDC for 0.01 ETH, and so reverts with "Too little received".
func overpriced(to common.Address) gt.Tx {
	return call(swapRouter02, exactInputSingle02, list{weth, usdc, poolFee, to, milliether(10), dollars(30), 0}).Paying(milliether(10))
}

func TestLockdownShowsInEffects(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	m.send(w.Account, permit2Approve(usdc, universal2, dollars(100), m.after(time.Hour)))
	p := w.propose(call(permit2, "lockdown((address,address)[])", list{list{usdc, universal2}}))
	v := m.check(p)
	m.confirm(v, p)
	if len(v.Effects.Approvals) != 1 {
		t.Errorf("approvals = %+v, want the one that is revoked", v.Effects.Approvals)
	}
}

func TestRefundIsNoDrain(t *testing.T) {
	m := onMainnet(t)
	s := m.newSafe(safe141)
	tx := s.next(transfer(dai, friend, ether(25)))
	tx.safeTxGas = 100_000
	tx.baseGas = 50_000
	tx.gasPrice = gasPrice
	tx.refundReceiver = stranger
	m.expectFinding(m.check(s.proposeTx(tx)), verdict.Review, "safe-gas-refund")
}
