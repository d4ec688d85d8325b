//go:build interop

package interop

import (
	"maps"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each request here takes little in its run, and could take far more once the chain has changed.

func (m *mainnet) held(token, holder common.Address) *big.Int {
	return m.number(call(token, "balanceOf(address)", holder))
}

func (m *mainnet) expectOverCap(p proposal) {
	m.t.Helper()
	m.expectFinding(m.check(p), verdict.Reject, "spend-limit")
}

// The spender of a Permit2 transfer chooses the name and the type of its fifth member.
func TestAWitnessPassesForNoOtherMember(t *testing.T) {
	m := onMainnet(t)
	witnessed := func(w eoa, amount int64, nonce int, member string, witness object, structs ...string) proposal {
		message := permit2TransferMessage(relayer.Address, dollars(amount), nonce, w.m.after(20*time.Hour))
		maps.Copy(message, witness)
		primary := "PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline," + member + ")"
		structs = append([]string{primary, tokenPermissionsStruct}, structs...)
		return w.proposeSigning(typedData(permit2Domain, message, structs...), nil)
	}
	m.run("an allowance's details", func(m *mainnet) {
		nothing := object{"details": object{"token": usdc, "amount": 0}}
		m.expectOverCap(witnessed(m.newCappedWallet(200), 1e6, 0, "Note details", nothing, "Note(address token,uint256 amount)"))
	})
	m.run("a payment's deadline", func(m *mainnet) {
		w := m.newCappedWallet(200)
		m.trust("Settler", relayer.Address)
		watch := m.startWatching(overWebSocket)
		soon := object{"validBefore": m.after(time.Minute)}
		m.allowed(witnessed(w, 200, 0, "uint256 validBefore", soon))
		m.skip(2 * time.Minute)
		watch.catchUp()
		m.expectOverCap(witnessed(w, 200, 1, "uint256 validBefore", soon))
	})
	m.run("an order for nothing", func(m *mainnet) {
		witness := object{"outputs": list{}}
		message := object{"permitted": list{}, "spender": relayer.Address, "nonce": 1, "deadline": never, "witness": witness}
		m.allowed(m.newWallet().proposeSigning(typedData(permit2Domain, message,
			"PermitBatchWitnessTransferFrom(TokenPermissions[] permitted,address spender,uint256 nonce,uint256 deadline,Order witness)",
			"Order(Output[] outputs)", "Output(address token,uint256 amount,address recipient)", tokenPermissionsStruct), nil))
	})
}

func TestAPositionThatIsOwedNothingYet(t *testing.T) {
	m := onMainnet(t)
	agent := m.newCappedWallet(200)
	m.trust("Positions", v3Positions)
	m.trust("Friend", friend)
	id, _ := m.newPosition(agent.Address)
	collect := func(to common.Address) gt.Tx {
		return call(v3Positions, collectFees, list{id, to, maxUint128, maxUint128})
	}
	sweeping := func(token, to common.Address) gt.Tx {
		return call(v3Positions, "sweepToken(address,uint256,address)", token, 0, to)
	}
	inOneCall := func(steps ...gt.Tx) proposal {
		var data list
		for _, step := range steps {
			data = append(data, step.Data)
		}
		return agent.propose(call(v3Positions, "multicall(bytes[])", data))
	}
	// The manager names itself by the zero address.
	var manager common.Address
	for _, p := range []proposal{
		agent.propose(collect(manager)),
		agent.propose(collect(manager), sweeping(usdc, agent.Address), sweeping(weth, agent.Address)),
		inOneCall(collect(manager), sweeping(weth, agent.Address)),
	} {
		m.expectFinding(m.check(p), verdict.Reject, "foreign-recipient")
	}
	for _, p := range []proposal{
		agent.propose(collect(friend)),
		inOneCall(collect(manager), sweeping(usdc, friend), sweeping(weth, agent.Address)),
	} {
		m.expectFinding(m.check(p), verdict.Review, "spend-limit")
	}
	m.allowed(agent.propose(collect(agent.Address)))

	m.send(agent.Account, call(v3Positions, "approve(address,uint256)", universal2, id))
	intoRouter := step{0x12, collect(universal2).Data}
	for _, then := range [][]step{nil, {sweep(usdc, msgSender, 0), sweep(weth, msgSender, 0)}} {
		m.expectFinding(m.check(agent.propose(route(universal2, append([]step{intoRouter}, then...)...))), verdict.Review, "spend-limit")
	}
}

// A gift to the vault raises the price of its shares between the verdict and the block.
func TestAVaultsMintHasNoBound(t *testing.T) {
	m := onMainnet(t)
	w := m.newCappedWallet(200)
	m.send(w.Account, approve(usdc, vault, dollars(101)))
	m.expectFinding(m.check(w.propose(call(vault, "mint(uint256,address)", dollars(80), w.Address))), verdict.Review, "spend-limit")
	m.allowed(w.propose(call(vault, "deposit(uint256,address)", dollars(100), w.Address)))
}

func TestAnOrderThatIsSignedOnChainNeedsItsOwnVerdict(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	w := m.newCappedWallet(200)
	m.trust("CoW", cow)
	_, uid := (&dailyRun{mainnet: m, me: w.Address}).cowOrder()
	m.expectFinding(m.check(w.propose(call(cow, "setPreSignature(bytes,bool)", uid, true))), verdict.Review, "safe-opaque-approval")
	m.allowed(w.propose(call(cow, "setPreSignature(bytes,bool)", uid, false)))
}

func TestARouteCountsAllThatItCanTake(t *testing.T) {
	m := onMainnet(t)
	// A thief's pool has next to nothing in it.
	m.send(relayer, mintTo(usdc, relayer.Address, dollars(1e7)), mintTo(dai, relayer.Address, ether(1)),
		call(v2Router, v2AddLiquidity, usdc, dai, dollars(1), ether(1), 0, 0, relayer.Address, never))
	newTrader := func(m *mainnet) eoa {
		w := m.newCappedWallet(200)
		m.send(w.Account, approve(usdc, permit2, abi.MaxUint256), permit2Approve(usdc, universal2, maxUint160, never))
		return w
	}
	m.run("a position that is sold in a thief's pool", func(m *mainnet) {
		w := newTrader(m)
		id, liquidity := m.newPosition(w.Address)
		m.send(w.Account, call(v3Positions, "approve(address,uint256)", universal2, id))
		m.expectOverCap(w.propose(route(universal2,
			step{0x12, calldata(decreaseLiquidity, list{id, liquidity, 0, 0, never})},
			step{0x12, calldata(collectFees, list{id, universal2, maxUint128, maxUint128})},
			step{0x02, encode("address,address,uint160", usdc, addressThis, 1)},
			v2In(msgSender, contractBalance, milliether(999), byRouter, usdc, dai),
			sweep(weth, msgSender, 0))))
	})
	m.run("a debt to V4 that is settled in two parts", func(m *mainnet) {
		key := list{native, usdc, 10_000, 200, nil}
		m.send(relayer, call(poolManager, "initialize("+poolKeyType+",uint160)", key, sqrtPrice(ether(1), dollars(2570))),
			call(v4Liquidity, "modifyLiquidity("+poolKeyType+",(int24,int24,int256,bytes32),bytes)",
				key, list{-197_600, -197_400, big.NewInt(1e13), nil}, nil).Paying(ether(1)))
		settle := func(amount any) step { return step{0x0b, encode("address,uint256,bool", usdc, amount, byWallet)} }
		m.expectOverCap(newTrader(m).propose(route(universal2, v4Swap(
			step{0x06, encode("("+poolKeyType+",bool,uint128,uint128,bytes)", list{key, false, dollars(10_000), 1, nil})},
			settle(dollars(5)), settle(0), step{0x0f, encode("address,uint256", native, big.NewInt(1.9e15))}))))
	})
	m.run("a debt to V4 that is made by taking", func(m *mainnet) {
		neverSwaps := subPlan(v2In(addressThis, 0, dollars(10_000), byRouter, dai, usdc))
		borrows := subPlan(v4Swap(step{0x0e, encode("address,address,uint256", usdc, addressThis, dollars(10_000))},
			step{0x0b, encode("address,uint256,bool", usdc, 0, byWallet)}), sweep(dai, msgSender, ether(1)))
		// Both may fail, and do for now.
		neverSwaps.code |= mayFail
		borrows.code |= mayFail
		m.expectOverCap(newTrader(m).propose(route(universal2, neverSwaps, borrows)))
	})
	m.run("a debt to V4 in the currency that is bought", func(m *mainnet) {
		swap := list{poolKey(usdc), true, dollars(100), milliether(40), nil}
		m.expectOverCap(newTrader(m).propose(route(universal2, v4Swap(
			step{0x08, encode("("+poolKeyType+",bool,uint128,uint128,bytes)", swap)},
			step{0x0b, encode("address,uint256,bool", native, 0, byRouter)},
			step{0x0f, encode("address,uint256", usdc, dollars(100))},
			step{0x0b, encode("address,uint256,bool", usdc, 0, byWallet)},
		), sweep(native, msgSender, 0)).Paying(milliether(40))))
	})
	m.run("coin that an unlisted token could take from the router", func(m *mainnet) {
		w := m.newWallet()
		m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": "1.01"}}
		buying := func(token common.Address) proposal {
			return w.propose(call(swapRouter02, exactInputSingle02,
				list{weth, token, poolFee, w.Address, ether(1), dollars(2500), 0}).Paying(ether(1)))
		}
		m.expectOverCap(buying(stranger))
		m.expectOverCap(w.propose(mintFullRange(w.Address, dollars(2600), ether(1)).Paying(ether(1))))
		m.allowed(buying(usdc))
	})
	m.run("shares in a step that fails for now", func(m *mainnet) {
		w := m.newSaver()
		swap := subPlan(v2In(msgSender, m.held(vault, w.Address), milliether(1), byWallet, vault, dai))
		swap.code |= mayFail
		m.expectOverCap(w.propose(route(universal2, swap)))

		m.send(w.Account, approve(usdc, permit2, abi.MaxUint256), permit2Approve(usdc, universal2, maxUint160, never))
		redeem := call(vault, "redeem(uint256,address,address)", m.held(vault, w.Address), w.Address, w.Address)
		m.expectOverCap(w.propose(redeem, route(universal2, v2In(msgSender, dollars(1), milliether(980), byWallet, usdc, weth, dai), swap)))
	})
	m.run("coin that is wrapped before a swap of the wrapped coin", func(m *mainnet) {
		w := m.newWallet()
		m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": "1.01"}}
		m.send(w.Account, approve(weth, swapRouter02, abi.MaxUint256))
		swapping := func(amount any) []byte {
			return calldata(exactInputSingle02, list{weth, usdc, poolFee, w.Address, amount, dollars(2400), 0})
		}
		steps := list{calldata("wrapETH(uint256)", ether(1)), swapping(0), swapping(ether(1))}
		v := m.check(w.propose(call(swapRouter02, "multicall(bytes[])", steps).Paying(ether(1))))
		if !strings.HasPrefix(v.Summary, "Swap 1 ETH and 1 WETH") {
			m.t.Errorf("it reads: %s", v.Summary)
		}
	})
	m.run("holdings that a thief lends for the run", func(m *mainnet) {
		w := m.newTrader(universal2)
		m.send(relayer, transfer(usdc, universal2, dollars(3e6)))
		defer m.send(relayer, route(universal2, sweep(usdc, msgSender, 0)))
		lent := subPlan(sweep(usdc, msgSender, dollars(3e6)))
		lent.code |= mayFail
		v := m.check(w.propose(route(universal2, lent, v2In(msgSender, dollars(1e6), milliether(999), byWallet, usdc, dai))))
		m.expectFinding(v, verdict.Review, "spend-limit")
	})
}

// newSaver has a cap of 200 USDC, and shares that are worth 10,000.
func (m *mainnet) newSaver() eoa {
	w := m.newCappedWallet(200)
	m.send(w.Account, approve(usdc, vault, dollars(10_000)), call(vault, "deposit(uint256,address)", dollars(10_000), w.Address))
	return w
}

func TestAnothersDebtCountsAtWhatIsOffered(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	w := m.newCappedWallet(200)
	m.trust("Aave", aavePool)
	m.trust("Friend", friend)
	m.expectOverCap(w.propose(call(aavePool, "repay(address,uint256,uint256,address)", usdc, dollars(10_000), 2, friend)))
}

func TestWhatAPositionGivesWithNoTransferStaysCounted(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	agent := m.newCappedWallet(200)
	// The paymaster stands in for the manager, as it takes any call and logs nothing.
	manager := sponsor
	m.trust("Positions", manager)
	watch := m.startWatching(overWebSocket)
	// Only together do the two pass the cap the second time.
	actions := []step{
		{0x01, encode("uint256,uint256,uint128,uint128,bytes", 1, 1, 0, 0, nil)},
		mintV4Position(agent.Address, dollars(60)),
		{0x13, encode("address,uint256", usdc, dollars(60))},
	}
	p := agent.propose(call(manager, "modifyLiquidities(bytes,uint256)", encode("bytes,bytes[]", plan(actions)...), never))
	m.allowed(p)
	p.execute()
	watch.catchUp()
	m.expectOverCap(p)
}

func TestSharesBringTheirLimitToTheNextWallet(t *testing.T) {
	m := onMainnet(t)
	first := m.newSaver()
	second := m.newWallet()
	passing := first.propose(transfer(vault, second.Address, m.held(vault, first.Address)))
	m.allowed(passing)
	passing.execute()
	m.expectFinding(m.check(second.propose(transfer(vault, stranger, dollars(2000)))), verdict.Review, "spend-limit")
	m.allowed(second.propose(transfer(vault, stranger, dollars(100))))
}

func TestOneCallOfABatchCoversForNoOther(t *testing.T) {
	m := onMainnet(t)
	m.run("a pool's token that a later call burns", func(m *mainnet) {
		w := m.newWallet()
		pool := m.address(call(v2Factory, "getPair(address,address)", usdc, weth))
		m.send(relayer, call(v2Router, v2AddLiquidity, usdc, weth, dollars(26_000), ether(10), 0, 0, w.Address, never))
		half := new(big.Int).Rsh(m.held(pool, w.Address), 1)
		const removeLiquidity = "removeLiquidity(address,address,uint256,uint256,uint256,address,uint256)"
		batch := w.propose(
			transfer(pool, pool, half),
			approve(pool, v2Router, common.Big1),
			call(v2Router, removeLiquidity, usdc, weth, 1, 0, 0, w.Address, never),
		)
		m.expectFinding(m.check(batch), verdict.Reject, "send-to-token")
	})
	m.run("liquidity beside a deposit", func(m *mainnet) {
		m.deployProtocols()
		w := m.newCappedWallet(200)
		m.trust("Aave", aavePool)
		m.trust("Positions", v3Positions)
		m.send(w.Account, approve(usdc, aavePool, abi.MaxUint256), approve(usdc, v3Positions, abi.MaxUint256),
			approve(weth, v3Positions, abi.MaxUint256))
		liquidity := mintFullRange(w.Address, dollars(190), milliether(1))
		m.expectOverCap(w.propose(supplyToAave(usdc, dollars(190), w.Address), liquidity))
		m.allowed(w.propose(liquidity))
	})
	m.run("liquidity beside a vault's multicall that is stated in part", func(m *mainnet) {
		agent := m.newCappedWallet(200)
		pledging := m.newKey("pledging vault").Address
		m.construct(pledging, shared.ours["PledgingVault"], usdc)
		m.trust("Pledging vault", pledging)
		m.trust("Positions", v3Positions)
		m.send(agent.Account, approve(usdc, pledging, abi.MaxUint256), approve(usdc, v3Positions, abi.MaxUint256),
			approve(weth, v3Positions, abi.MaxUint256))
		// The run takes under 3 USDC for this, and the signature allows 100.
		liquidity := mintFullRange(agent.Address, dollars(100), milliether(1))
		depositAndPledge := func(pledged int64) gt.Tx {
			steps := list{calldata("deposit(uint256,address)", dollars(50), agent.Address), calldata("pledge(uint256)", dollars(pledged))}
			return call(pledging, "multicall(bytes[])", steps)
		}
		m.expectOverCap(agent.propose(depositAndPledge(140), liquidity))
		m.allowed(agent.propose(depositAndPledge(40), liquidity))
	})
	m.run("shares that go beside as many that are redeemed", func(m *mainnet) {
		w := m.newSaver()
		redeem := call(vault, "redeem(uint256,address,address)", dollars(2000), w.Address, w.Address)
		m.expectOverCap(w.propose(redeem, transfer(vault, stranger, dollars(2000))))
	})
	m.run("a payout to a thief's Safe that the batch also calls", func(m *mainnet) {
		m.deployProtocols()
		w := m.newCappedWallet(200)
		thiefs := m.newSafe(safe141)
		m.safes = nil
		m.trust("Aave", aavePool)
		m.send(w.Account, approve(usdc, aavePool, dollars(5000)), supplyToAave(usdc, dollars(5000), w.Address))
		m.expectOverCap(w.propose(thiefs.exec(thiefs.next(gt.Tx{To: thiefs.address})),
			call(aavePool, "withdraw(address,uint256,address)", usdc, dollars(1000), thiefs.address)))
	})
	m.run("a withdrawal to whoever gets a swap's proceeds", func(m *mainnet) {
		w := m.newWallet()
		m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
		m.trust("Friend", friend)
		m.send(relayer, call(entryPoint07.address, "depositTo(address)", w.Address).Paying(ether(50)))
		withdrawal := call(entryPoint07.address, "withdrawTo(address,uint256)", friend, ether(50))
		m.expectOverCap(w.propose(withdrawal, buyUSDC(universal2, friend, cents(2500))))
	})
}

func TestASafesRefundCountsAllTheGasThatIsSigned(t *testing.T) {
	m := onMainnet(t)
	s := m.newSafe(safe141)
	m.safes[0]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
	m.trust("Friend", friend)
	tx := s.next(gt.Tx{To: stranger, Value: common.Big1})
	tx.safeTxGas = 10_000_000
	tx.gasPrice = 1000
	tx.gasToken = usdc
	tx.refundReceiver = friend
	m.expectOverCap(s.proposeTx(tx))
}

func TestAnOfferThatCannotBeRead(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	m.trust("Positions", v3Positions)
	m.trust("Router", universal1)
	disguised := v3In(msgSender, dollars(10), milliether(1), byWallet, usdc, weth)
	disguised.code |= 0x40
	toNoPosition := call(v3Positions, increaseLiquidity, list{never, dollars(10_000), 0, 0, 0, never})
	for _, tx := range []gt.Tx{toNoPosition, route(universal1, disguised)} {
		if v := m.check(w.propose(tx)); !v.Has("spend-limit") {
			t.Errorf("%s: got %+v", v.Summary, v.Findings)
		}
	}
}

func TestOwnWithdrawalIsNoRefund(t *testing.T) {
	m := onMainnet(t)
	w := m.newCappedWallet(200)
	m.trust("Positions", v3Positions)
	m.send(w.Account, approve(usdc, v3Positions, abi.MaxUint256), approve(weth, v3Positions, abi.MaxUint256))
	own, liquidity := m.newPosition(w.Address)
	m.trust("Friend", friend)
	friends, _ := m.newPosition(friend)
	watch := m.startWatching(overWebSocket)
	p := w.propose(call(v3Positions, "multicall(bytes[])", list{
		calldata(increaseLiquidity, list{friends, dollars(150), ether(1), 0, 0, never}),
		calldata(decreaseLiquidity, list{own, new(big.Int).Rsh(liquidity, 4), 0, 0, never}),
		calldata(collectFees, list{own, w.Address, maxUint128, maxUint128}),
	}))
	m.allowed(p)
	p.execute()
	watch.catchUp()
	m.expectOverCap(p)
}
