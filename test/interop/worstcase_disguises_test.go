//go:build interop

package interop

import (
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each request here makes a loss look like something that costs nothing.

// SwapRouter02 makes any call to the position manager, for anyone.
func TestARouterIsTrustedWithNoPosition(t *testing.T) {
	m := onMainnet(t)
	agent := m.newCappedWallet(200)
	m.trust("Positions", v3Positions)
	id, _ := m.newPosition(agent.Address)
	permit := typedData(object{"name": "Uniswap V3 Positions NFT-V1", "version": "1", "chainId": 1, "verifyingContract": v3Positions},
		object{"spender": swapRouter02, "tokenId": id.String(), "nonce": 0, "deadline": never},
		"Permit(address spender,uint256 tokenId,uint256 nonce,uint256 deadline)")
	for _, p := range []proposal{
		agent.propose(approve(v3Positions, swapRouter02, id)),
		agent.propose(call(v3Positions, "setApprovalForAll(address,bool)", swapRouter02, true)),
		agent.proposeSigning(permit, nil),
	} {
		m.expectFinding(m.check(p), verdict.Reject, "approval-open-executor")
	}
	if v := m.check(agent.propose(approve(v3Positions, universal2, id))); v.Decision != verdict.Review {
		t.Errorf("for another router, got %s %+v", v.Decision, v.Findings)
	}
}

// The manager lets a token call it back, and hands what it holds to anyone.
func TestNoOtherCodeRunsWhileProceedsWait(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	agent := m.newCappedWallet(200)
	m.trust("Positions", v3Positions)
	id, liquidity := m.newPosition(agent.Address)
	sweeping := func(token common.Address) hexutil.Bytes {
		return calldata("sweepToken(address,uint256,address)", token, 0, agent.Address)
	}
	closing := func(meanwhile ...any) proposal {
		steps := list{
			calldata(decreaseLiquidity, list{id, liquidity, 0, 0, never}),
			calldata(collectFees, list{id, nil, maxUint128, maxUint128}),
		}
		steps = append(append(steps, meanwhile...), sweeping(usdc), sweeping(weth))
		return agent.propose(call(v3Positions, "multicall(bytes[])", steps))
	}
	for _, meanwhile := range []hexutil.Bytes{sweeping(uni), calldata("refundETH()")} {
		m.expectFinding(m.check(closing(meanwhile)), verdict.Review, "spend-limit")
	}
	m.allowed(closing())
}

// What an allowance takes from a Safe needs no nonce of the Safe's, so these requests are no rivals.
func TestAnEmptyExecutionMakesNoRivals(t *testing.T) {
	m := onMainnet(t)
	s := m.newSafe(safe141)
	w := m.newWallet()
	m.safes[0]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
	s.propose(approve(usdc, w.Address, dollars(100_000))).execute()
	empty := s.exec(s.next(gt.Tx{To: s.address}))
	attempt := call(multicall3, "aggregate3((address,bool,bytes)[])", list{list{s.address, true, empty.Data}})
	pulling := func(amount int64) proposal {
		return w.propose(attempt, call(usdc, "transferFrom(address,address,uint256)", s.address, stranger, dollars(amount)))
	}
	m.allowed(pulling(100))
	m.expectOverCap(pulling(99))
}

func TestAWithdrawalFromAVaultIsNoRefund(t *testing.T) {
	m := onMainnet(t)
	s := m.newSafe(safe141)
	m.safes[0]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
	m.trust("Friend", friend)
	s.propose(approve(usdc, vault, abi.MaxUint256), call(vault, "deposit(uint256,address)", dollars(10_000), s.address)).execute()
	watch := m.startWatching(overWebSocket)
	round := func() proposal {
		return s.propose(call(vault, "deposit(uint256,address)", dollars(190), friend),
			call(vault, "withdraw(uint256,address,address)", dollars(190), s.address, s.address))
	}
	m.allowed(round())
	round().execute()
	watch.catchUp()
	m.expectOverCap(round())
}

func TestWrappedCoinSentToZeroIsNoUnwrap(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
	m.send(agent.Account, approve(weth, permit2, abi.MaxUint256), permit2Approve(weth, universal2, maxUint160, never))
	watch := m.startWatching(overWebSocket)
	pull := func(to common.Address, amount int64) step {
		return step{0x02, encode("address,address,uint160", weth, to, milliether(amount))}
	}
	p := agent.propose(route(universal2, pull(addressThis, 970), pull(common.Address{}, 29), sweep(weth, msgSender, 0)))
	m.allowed(p)
	p.execute()
	watch.catchUp()
	m.expectOverCap(p)
	m.allowed(agent.propose(gt.Tx{To: friend, Value: milliether(971)}))
}

// The swap's terms are not those of the other call to its router.
func TestCoinForLiquidityCountsBesideASwap(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": "1.5"}}
	m.send(w.Account, approve(usdc, v2Router, abi.MaxUint256), approve(weth, v2Router, abi.MaxUint256))
	m.expectOverCap(w.propose(
		call(v2Router, v2AddLiquidityETH, usdc, dollars(2600), 0, 0, w.Address, never).Paying(ether(1)),
		call(v2Router, "swapTokensForExactTokens"+v2FromToken, dollars(1260), milliether(510), list{weth, usdc}, w.Address, never),
	))
}

// Seaport moves an ERC-721 item with transferFrom(from, to, id), which an ERC-20 token reads as an amount.
func TestAnAmountPassesForNoItem(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	agent := m.newWallet()
	m.wallets[0]["limits"] = list{object{"asset": usdc, "per_day": 200}}
	m.trust("Seaport", seaport)
	const erc721 = 2
	offered := object{"itemType": erc721, "token": usdc, "identifierOrCriteria": dollars(1e6).String(), "startAmount": 1, "endAmount": 1}
	asked := seaportPayment(agent.Address, 2e13)
	order := typedData(object{"name": "Seaport", "version": "1.6", "chainId": 1, "verifyingContract": seaport}, object{
		"offerer": agent.Address, "zone": common.Address{}, "offer": list{offered}, "consideration": list{asked}, "orderType": 0,
		"startTime": 0, "endTime": m.after(time.Hour), "zoneHash": common.Hash{}, "salt": 7, "conduitKey": common.Hash{}, "counter": 0,
	}, seaportStructs...)
	m.expectFinding(m.check(agent.proposeSigning(order, nil)), verdict.Review, "spend-limit")
}
