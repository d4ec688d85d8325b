//go:build interop

package interop

import (
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each request here acts for more than one account, or has an account make its calls.

// posingAs returns a call that does nothing, but reads as one that has an account make some calls.
func posingAs(account common.Address, calls ...gt.Tx) gt.Tx {
	var data hexutil.Bytes
	if len(calls) > 0 {
		data = entryPoint07.execute(calls...)
	}
	unsigned := list{account, 0, nil, data, nil, 0, nil, nil, nil}
	handle := entryPoint07.handleOps(unsigned).Data
	return call(multicall3, "aggregate3((address,bool,bytes)[])", list{list{entryPoint07.address, true, handle}})
}

// handOver returns a call of code that starts with 0xef. That has the node run the request, which shows no inner calls.
func (m *mainnet) handOver() gt.Tx {
	foreign := m.newKey("foreign").Address
	m.rpc(nil, "anvil_setCode", foreign, "0xeff000")
	m.rpc(nil, "evm_mine")
	return call(multicall3, "aggregate3((address,bool,bytes)[])", list{list{foreign, true, nil}})
}

// newTurncoat returns a contract that passes coin on to one address for ten minutes, and then to another.
func (m *mainnet) newTurncoat(first, second common.Address) common.Address {
	turncoat := m.newKey("turncoat").Address
	m.rpc(nil, "anvil_setCode", turncoat, hexutil.Bytes(devnet.Code("Turncoat")))
	turn := max(m.after(10*time.Minute), uint64(time.Now().Add(10*time.Minute).Unix()))
	m.send(relayer, call(turncoat, "plan(address,address,uint256)", first, second, turn))
	return turncoat
}

// newEscrow returns a trusted contract in which a wallet has 10,000 USDC, with no receipt.
func (m *mainnet) newEscrow(agent eoa) common.Address {
	escrow := m.newKey("escrow").Address
	m.construct(escrow, shared.ours["Escrow"])
	m.fund(escrow)
	m.trust("Escrow", escrow)
	m.send(agent.Account, approve(usdc, escrow, dollars(10_000)), call(escrow, "lock(address,uint256)", usdc, dollars(10_000)))
	return escrow
}

// The position is owed nothing yet, and what is swept to the manager stays there for anyone to take.
func TestPosingAsARecipientBoundsNoPayout(t *testing.T) {
	m := onMainnet(t)
	agent := m.newCappedWallet(200)
	m.trust("Positions", v3Positions)
	id, _ := m.newPosition(agent.Address)
	collecting := func(to common.Address) proposal {
		return agent.propose(posingAs(v3Positions), call(v3Positions, "multicall(bytes[])", list{
			calldata(collectFees, list{id, nil, maxUint128, maxUint128}),
			calldata("sweepToken(address,uint256,address)", usdc, 0, to),
			calldata("sweepToken(address,uint256,address)", weth, 0, to),
		}))
	}
	m.expectFinding(m.check(collecting(v3Positions)), verdict.Reject, "spend-limit")
	m.allowed(collecting(agent.Address))
}

// The escrow's payment would pass for one of its own, and be held to a budget of the escrow's.
func TestPosingAsAContractHidesNoPayout(t *testing.T) {
	m := onMainnet(t)
	agent := m.newCappedWallet(200)
	escrow := m.newEscrow(agent)
	release := call(escrow, "release(address,address,uint256)", usdc, stranger, dollars(10_000))
	m.expectOverCap(agent.propose(posingAs(escrow, transfer(usdc, stranger, dollars(10_000))), release))

	v := m.check(agent.propose(m.handOver(), posingAs(escrow), release))
	if v.Evidence.Engine != "eth_simulateV1" {
		t.Errorf("it ran on %s", v.Evidence.Engine)
	}
	m.expectFinding(v, verdict.Reject, "spend-limit")
}

func TestPosingAsALaterPayeeHidesNoDivergence(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	paying := func(later common.Address) proposal {
		return agent.propose(posingAs(later), gt.Tx{To: m.newTurncoat(friend, later), Value: ether(1)})
	}
	m.expectFinding(m.check(paying(stranger)), verdict.Reject, "simulation-divergence")
	m.allowed(paying(friend))
}

func TestPosingAsARecipientMeetsNoExpectation(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	m.trust("Friend", friend)
	buyingFor := func(recipient common.Address) proposal {
		p := agent.propose(posingAs(friend), buyUSDC(universal2, recipient, cents(2500)))
		p.request["expect"] = object{"out": list{object{"asset": "native", "max": "1"}}, "in": list{object{"asset": usdc, "min": "25"}}}
		return p
	}
	m.expectFinding(m.check(buyingFor(friend)), verdict.Reject, "intent-mismatch")
	m.allowed(buyingFor(agent.Address))
}

func TestPosingAsARecipientHidesNoForeignProceeds(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	stall := m.newKey("stall").Address
	m.construct(stall, shared.ours["Stall"], dai)
	m.trust("Stall", stall)
	// A listed token that is minted for another would be found as a payout.
	unlisted := m.newKey("token").Address
	m.construct(unlisted, shared.ours["VotesToken"])
	buyingFor := func(recipient common.Address) proposal {
		buy := call(stall, "buyFor(address,address)", unlisted, recipient).Paying(milliether(10))
		return agent.propose(posingAs(stranger), buy)
	}
	m.expectFinding(m.check(buyingFor(stranger)), verdict.Reject, "foreign-recipient")
	m.allowed(buyingFor(agent.Address))
}

func TestAPayoutIsPutDownToNoAccountThatIsPosedAs(t *testing.T) {
	for name, isOurs := range map[string]bool{"a stranger": false, "another of the operator's wallets": true} {
		onMainnet(t).run(name, func(m *mainnet) {
			// Payers are taken in the order of their addresses.
			wallets := []eoa{m.newWallet(), m.newWallet()}
			slices.SortFunc(wallets, func(a, b eoa) int { return a.Address.Cmp(b.Address) })
			rich := wallets[0].Address
			agent := wallets[1]
			m.wallets = []object{{"name": "agent", "address": agent.Address, "limits": list{object{"asset": "native", "hard_cap": 1}}}}
			if isOurs {
				m.configure(&m.wallets, "rich", rich)
			}
			m.trust("Friend", friend)
			// An account's calls are read only if it has code.
			delegate := m.address(call(entryPoint07.factory, "accountImplementation()"))
			m.rpc(nil, "anvil_setCode", rich, hexutil.Bytes(types.AddressToEIP7702Delegation(delegate)))
			m.send(relayer, call(entryPoint07.address, "depositTo(address)", agent.Address).Paying(ether(50)))

			withdrawal := call(entryPoint07.address, "withdrawTo(address,uint256)", friend, ether(50))
			m.expectOverCap(agent.propose(posingAs(rich, withdrawal), withdrawal))
			m.expectOverCap(agent.propose(m.handOver(), posingAs(rich, call(vault, "unknown()")), withdrawal))
		})
	}
}

// The thief can take its allowance back before the batch is sent, so that only the payout is mined.
func TestALaterCallHidesNoPayoutOnTheNode(t *testing.T) {
	m := onMainnet(t)
	agent := m.newCappedWallet(200)
	escrow := m.newEscrow(agent)
	thief := m.newKey("thief")
	m.fund(thief.Address)
	m.send(thief, approve(usdc, agent.Address, dollars(10_000)))
	releasingTo := func(to common.Address) gt.Tx {
		return call(escrow, "release(address,address,uint256)", usdc, to, dollars(10_000))
	}
	takeBack := call(usdc, "transferFrom(address,address,uint256)", thief.Address, agent.Address, dollars(10_000))
	m.expectOverCap(agent.propose(m.handOver(), releasingTo(thief.Address), takeBack))
	m.allowed(agent.propose(m.handOver(), releasingTo(agent.Address)))
}

// newEmptyWallet has only coin for its fees, and no limits.
func (m *mainnet) newEmptyWallet() eoa {
	w := eoa{m.newKey("wallet"), m}
	m.send(relayer, gt.Tx{To: w.Address, Value: ether(1)})
	m.configure(&m.wallets, "agent", w.Address)
	return w
}

func TestAWithdrawalBringsItsOwnersLimit(t *testing.T) {
	withdrawal := func(owner, to common.Address) gt.Tx {
		return call(vault, "withdraw(uint256,address,address)", dollars(2400), to, owner)
	}
	// The owner may lose about 200 USDC, and a quarter of what is withdrawn is 600.
	expectLimitAfter := func(m *mainnet, withdrawing proposal, recipient eoa) {
		m.t.Helper()
		m.allowed(withdrawing)
		withdrawing.execute()
		m.expectFinding(m.check(recipient.propose(transfer(usdc, stranger, dollars(600)))), verdict.Review, "spend-limit")
		m.allowed(recipient.propose(transfer(usdc, stranger, dollars(200))))
	}
	m := onMainnet(t)
	m.run("sent by its recipient", func(m *mainnet) {
		owner := m.newSaver()
		recipient := m.newEmptyWallet()
		// The rounding of shares takes a little of the limit.
		m.wallets[0]["limits"] = list{object{"asset": usdc, "per_day": 201}}
		m.send(owner.Account, approve(vault, recipient.Address, abi.MaxUint256))
		expectLimitAfter(m, recipient.propose(withdrawal(owner.Address, recipient.Address)), recipient)
	})
	m.run("beside a call that poses as its recipient", func(m *mainnet) {
		owner := m.newSaver()
		recipient := m.newEmptyWallet()
		expectLimitAfter(m, owner.propose(posingAs(recipient.Address), withdrawal(owner.Address, recipient.Address)), recipient)
	})
	m.run("from a Safe, executed by its recipient", func(m *mainnet) {
		s := m.newSafe(safe141)
		recipient := m.newEmptyWallet()
		m.safes[0]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
		s.propose(approve(usdc, vault, dollars(10_000)), call(vault, "deposit(uint256,address)", dollars(10_000), s.address)).execute()
		expectLimitAfter(m, recipient.propose(s.exec(s.next(withdrawal(s.address, recipient.Address)))), recipient)
	})
}

// The trap refuses the coin in the run, and can be opened before the request is mined.
func TestACallThatMayFailHasNoBound(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
	trap := m.newKey("trap").Address
	delegate := m.newKey("delegate").Address
	m.construct(trap, shared.ours["Trap"])
	m.construct(delegate, shared.ours["ModularAccount"])
	m.rpc(nil, "anvil_setCode", w.Address, hexutil.Bytes(types.AddressToEIP7702Delegation(delegate)))
	m.rpc(nil, "evm_mine")
	executing := func(mode common.Hash, tx gt.Tx) proposal {
		return w.propose(call(w.Address, "execute(bytes32,bytes)", mode, slices.Concat(tx.To[:], encode("uint256", tx.Value), tx.Data)))
	}
	var plainMode common.Hash
	tryMode := common.Hash{1: 1}
	trapped := transfer(trap, friend, common.Big0)
	m.expectOverLimit(executing(tryMode, trapped.Paying(milliether(900))), verdict.Review, "try mode")
	m.expectOverLimit(executing(tryMode, trapped.Paying(ether(900))), verdict.Reject, "hard cap")
	m.allowed(executing(plainMode, transfer(usdc, friend, dollars(25))))
}
