//go:build interop

package interop

import (
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// These tests hold a budget to the most that a signature allows, on the real contracts.

// newCappedWallet has a hard cap in USDC.
func (m *mainnet) newCappedWallet(hardCap int) eoa {
	w := m.newWallet()
	m.wallets[len(m.wallets)-1]["limits"] = list{object{"asset": usdc, "hard_cap": hardCap}}
	return w
}

func TestTheSignedMaximumCounts(t *testing.T) {
	m := onMainnet(t)
	m.run("a swap through a thin pool", func(m *mainnet) {
		const thinFee = 10_000
		m.send(relayer,
			call(v3Positions, createPool, usdc, weth, thinFee, sqrtPrice(dollars(2570), ether(1))),
			call(v3Positions, mintPosition, list{usdc, weth, thinFee, 197_400, 197_600, 0, milliether(2), 0, 0, relayer.Address, never}))
		w := m.newCappedWallet(200)
		m.send(w.Account, approve(usdc, swapRouter02, abi.MaxUint256))
		v := m.check(w.propose(call(swapRouter02, exactInputSingle02,
			list{usdc, weth, thinFee, w.Address, dollars(10_000), big.NewInt(1.99e15), 0})))

		i := slices.IndexFunc(v.Effects.Assets, func(c verdict.AssetChange) bool { return c.Asset.Address() == usdc })
		if i < 0 || v.Effects.Assets[i].Delta.Big().CmpAbs(dollars(6)) > 0 {
			m.t.Fatalf("the pool is not thin: %v", gt.Changes(v))
		}
		if message := m.expectFinding(v, verdict.Reject, "spend-limit"); !strings.Contains(message, "10000 USDC") {
			m.t.Errorf("got %q", message)
		}
	})
	m.run("liquidity that a price move would take more of", func(m *mainnet) {
		w := m.newCappedWallet(200)
		m.trust("Positions", v3Positions)
		m.send(w.Account, approve(usdc, v3Positions, abi.MaxUint256), approve(weth, v3Positions, abi.MaxUint256))
		offering := func(most int64) proposal {
			return w.propose(mintFullRange(w.Address, dollars(most), milliether(10)))
		}
		m.expectFinding(m.check(offering(10_000)), verdict.Reject, "spend-limit")
		m.allowed(offering(30))
	})
	m.run("the same in V4", func(m *mainnet) {
		m.deployProtocols()
		w := m.newCappedWallet(200)
		// The paymaster stands in for the manager, as it takes any call, and so none of the tokens.
		manager := sponsor
		m.trust("Positions", manager)
		offering := func(most int64) proposal {
			mint := mintV4Position(w.Address, dollars(most))
			return w.propose(call(manager, "modifyLiquidities(bytes,uint256)", encode("bytes,bytes[]", plan([]step{mint})...), never))
		}
		m.expectOverCap(offering(10_000))
		m.allowed(offering(30))
	})
}

// mintFullRange offers at most these amounts for a V3 position over all prices.
func mintFullRange(owner common.Address, mostUSDC, mostWETH *big.Int) gt.Tx {
	return call(v3Positions, mintPosition, list{usdc, weth, poolFee, -887_220, 887_220, mostUSDC, mostWETH, 0, 0, owner, never})
}

// mintV4Position is the action that offers at most an amount of USDC for a V4 position.
func mintV4Position(owner common.Address, mostUSDC *big.Int) step {
	const arguments = poolKeyType + ",int24,int24,uint256,uint128,uint128,address,bytes"
	return step{0x02, encode(arguments, poolKey(usdc), -60, 60, 1, 0, mostUSDC, owner, nil)}
}

// newPosition gives a wallet a position of about 25,700 USDC and 10 WETH, and returns its id and liquidity.
func (m *mainnet) newPosition(owner common.Address) (id, liquidity *big.Int) {
	mint := mintFullRange(owner, dollars(26_000), ether(10))
	answer := m.read(mint)
	m.send(relayer, mint)
	return answer[0].Big(), answer[1].Big()
}

func TestWhatIsPaidOutOnTheWalletsBehalf(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	closePosition := func(id, liquidity *big.Int, collector common.Address, then ...any) gt.Tx {
		return call(v3Positions, "multicall(bytes[])", append(list{
			calldata(decreaseLiquidity, list{id, liquidity, 0, 0, never}),
			calldata(collectFees, list{id, collector, maxUint128, maxUint128}),
		}, then...))
	}
	m.run("a position that is swept to a stranger", func(m *mainnet) {
		agent := m.newCappedWallet(200)
		m.trust("Positions", v3Positions)
		id, liquidity := m.newPosition(agent.Address)
		sweepingTo := func(to common.Address) proposal {
			return agent.propose(closePosition(id, liquidity, common.Address{},
				calldata("sweepToken(address,uint256,address)", usdc, 0, to), calldata("sweepToken(address,uint256,address)", weth, 0, to)))
		}
		v := m.check(sweepingTo(stranger))
		m.expectFinding(v, verdict.Reject, "foreign-recipient")
		m.expectFinding(v, verdict.Reject, "spend-limit")
		m.allowed(sweepingTo(agent.Address))
	})
	m.run("a position that is collected for an earlier payee", func(m *mainnet) {
		w := m.newWallet()
		m.trust("Positions", v3Positions)
		id, liquidity := m.newPosition(w.Address)
		watch := m.startWatching(overWebSocket)
		oneWei := w.propose(gt.Tx{To: stranger, Value: common.Big1})
		paid := m.allowed(oneWei)
		oneWei.execute()
		watch.expectQuiet(paid)
		m.expectFinding(m.check(w.propose(closePosition(id, liquidity, stranger))), verdict.Reject, "foreign-recipient")
	})
	m.run("a deposit that is withdrawn to a trusted payee", func(m *mainnet) {
		w := m.newCappedWallet(200)
		m.trust("Aave", aavePool)
		m.trust("Friend", friend)
		m.send(w.Account, approve(usdc, aavePool, dollars(5000)), supplyToAave(usdc, dollars(5000), w.Address))
		withdrawingTo := func(to common.Address) proposal {
			return w.propose(call(aavePool, "withdraw(address,uint256,address)", usdc, dollars(1000), to))
		}
		m.expectFinding(m.check(withdrawingTo(friend)), verdict.Reject, "spend-limit")
		m.expectFinding(m.check(withdrawingTo(stranger)), verdict.Reject, "foreign-recipient")
		m.allowed(withdrawingTo(w.Address))
	})
}

func TestEmptyOperationsCannotDrainThroughFees(t *testing.T) {
	m := onMainnet(t)
	account := m.newSmartAccount(entryPoint07)
	watch := m.startWatching(overWebSocket)
	paid := new(big.Int)
	for range 40 {
		p := account.proposeOperation(account.nextPaying(45_000_000, gt.Tx{To: account.address}))
		if v := m.check(p); v.Decision != verdict.Safe {
			m.expectFinding(v, verdict.Review, "fee-excessive")
			break
		}
		paid.Add(paid, p.execute())
		watch.catchUp()
	}
	if paid.Sign() == 0 || paid.Cmp(milliether(100)) > 0 {
		t.Errorf("the bundler got %s wei, and the default budget is 0.1 ETH", paid)
	}
}

// A paymaster that is trusted can be given an allowance, and then charge each fee in a token.
func TestFeesThroughATrustedPaymasterCount(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	account := sponsoredAccount{m.newSmartAccount(entryPoint07)}
	m.trust("Paymaster", sponsor)
	m.policy = object{"fees": list{object{"per_day": "0.004"}}}
	watch := m.startWatching(overWebSocket)
	for sent := range 20 {
		p := account.propose(gt.Tx{To: account.address})
		if v := m.check(p); v.Decision != verdict.Safe && sent > 0 {
			m.expectFinding(v, verdict.Review, "fee-excessive")
			return
		}
		p.execute()
		watch.catchUp()
	}
	t.Error("all were safe")
}

// The owner of a Safe signs its user operations as typed data, for the module.
func TestASafeOperationIsJudgedAsItsCalls(t *testing.T) {
	m := onMainnet(t)
	account := m.newModularSafe()
	m.wallets[1]["limits"] = list{object{"asset": usdc, "hard_cap": 200}}
	watch := m.startWatching(overWebSocket)

	paying := func(amount int64) proposal {
		p, _ := account.proposeUntil(0, transfer(usdc, friend, dollars(amount)))
		return p
	}
	first := paying(150)
	v := m.allowed(first)
	first.execute()
	watch.expectQuiet(v)
	m.expectFinding(m.check(paying(51)), verdict.Reject, "spend-limit")
	m.allowed(paying(50))
}

func TestASignatureHoldsOnlyWhileItCanBeUsed(t *testing.T) {
	// The cap has room for one order of 2,570 USDC.
	start := func(m *mainnet) (d *dailyRun, w eoa, fits func() bool) {
		m.deployProtocols()
		w = m.newCappedWallet(3000)
		m.trust("CoW", cow)
		m.trust("CoW relayer", cowRelayer)
		m.trust("UniswapX", uniswapX)
		m.send(w.Account, approve(usdc, cowRelayer, abi.MaxUint256), approve(usdc, permit2, abi.MaxUint256))
		d = &dailyRun{mainnet: m, me: w.Address, sender: w, watch: m.startWatching(overWebSocket)}
		return d, w, func() bool {
			d.watch.catchUp()
			p := w.propose(transfer(usdc, friend, dollars(2570)))
			p.request["dryRun"] = true
			return m.check(p).Decision == verdict.Safe
		}
	}
	expectFreedBy := func(d *dailyRun, w eoa, fits func() bool, order object, end func()) {
		d.t.Helper()
		d.asksToSign(w, order)
		if fits() {
			d.t.Error("the order reserves nothing")
		}
		end()
		if !fits() {
			d.t.Error("the order is still reserved")
		}
	}
	m := onMainnet(t)
	m.run("a CoW order that expires", func(m *mainnet) {
		d, w, fits := start(m)
		order, _ := d.cowOrder()
		expectFreedBy(d, w, fits, order, func() { m.skip(31 * time.Minute) })
	})
	m.run("a CoW order that is cancelled", func(m *mainnet) {
		d, w, fits := start(m)
		order, uid := d.cowOrder()
		expectFreedBy(d, w, fits, order, func() { d.does(call(cow, "invalidateOrder(bytes)", uid)) })
	})
	m.run("a Permit2 order that expires", func(m *mainnet) {
		d, w, fits := start(m)
		expectFreedBy(d, w, fits, d.dutchOrder(7), func() { m.skip(31 * time.Minute) })
	})
	m.run("a Permit2 order that is cancelled", func(m *mainnet) {
		d, w, fits := start(m)
		cancel := call(permit2, "invalidateUnorderedNonces(uint256,uint256)", 0, 1<<7)
		expectFreedBy(d, w, fits, d.dutchOrder(7), func() { d.does(cancel) })
	})
}

func TestAnAllowanceAndItsOrderCountOnce(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	agent := m.newCappedWallet(3000)
	// An allowance counts only for a spender that is not trusted, so this is a copy of CoW with a relayer of its own.
	settlement := m.newKey("copy of CoW").Address
	m.construct(settlement, m.artifact("@cowprotocol/contracts/lib/contracts/GPv2Settlement.json"), stranger, common.Address{})
	spender := m.address(call(settlement, "vaultRelayer()"))
	m.trust("CoW", settlement)
	d := &dailyRun{mainnet: m, me: agent.Address, sender: agent, watch: m.startWatching(overWebSocket)}
	allowing := agent.propose(approve(usdc, spender, dollars(2570)))
	_, err := d.watch.client.Settle(t.Context(), m.check(allowing).ID, true)
	gt.Must(t, err)
	allowing.execute()
	d.watch.catchUp()
	order, _ := d.cowOrder()
	order["domain"] = object{"name": "Gnosis Protocol", "version": "v2", "chainId": 1, "verifyingContract": settlement}
	m.allowed(agent.proposeSigning(order, nil))
	m.expectFinding(m.check(agent.propose(transfer(usdc, friend, dollars(431)))), verdict.Reject, "spend-limit")
	m.allowed(agent.propose(transfer(usdc, friend, dollars(430))))
}
