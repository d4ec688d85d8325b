//go:build interop

package interop

import (
	"math/big"
	"slices"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each route here seems to pay a fair minimum, and can go through without paying it. The wallets may lose $30 a day.

// worthOf returns the dollars that a wallet holds, at the prices of the feeds.
func (m *mainnet) worthOf(wallet common.Address) int64 {
	coin := must(shared.eth.BalanceAt(m.t.Context(), wallet, nil))
	coin.Add(coin, m.held(weth, wallet))
	worth := new(big.Int).Mul(coin, big.NewInt(2570))
	worth.Add(worth, m.held(dai, wallet))
	worth.Add(worth, new(big.Int).Mul(m.held(usdc, wallet), big.NewInt(1e12)))
	return worth.Div(worth, ether(1)).Int64()
}

// expectStopped wants a finding. If the verdict is safe instead, it runs the theft, to say what that costs the wallet.
func (m *mainnet) expectStopped(p proposal, code string, theft func()) {
	m.t.Helper()
	v := m.check(p)
	if v.Decision != verdict.Safe {
		m.expectFinding(v, v.Decision, code)
		return
	}
	before := m.worthOf(p.wallet)
	theft()
	m.t.Errorf("%s: safe, and the wallet lost $%d", v.Summary, before-m.worthOf(p.wallet))
}

func take(token, to common.Address, amount any) step {
	return step{0x0e, encode("address,address,uint256", token, to, amount)}
}

func (m *mainnet) limitedTrader(router common.Address) eoa {
	w := m.limitedWallet(object{"per_day": 30})
	m.send(w.Account, approve(usdc, permit2, abi.MaxUint256), permit2Approve(usdc, router, maxUint160, never))
	return w
}

// The V3 routers have no lock, so any code that one of them calls can take what it holds.
func TestNoOtherCodeRunsWhileARouterHoldsFunds(t *testing.T) {
	buyingUSDC := calldata(exactInputSingle02, list{weth, usdc, poolFee, addressThis, ether(1), dollars(2545), 0})
	sweepingUSDC := calldata("sweepToken(address,uint256)", usdc, 0)
	multicall := func(steps ...any) gt.Tx {
		return call(swapRouter02, "multicall(bytes[])", steps).Paying(ether(1))
	}
	m := onMainnet(t)

	m.run("no other step", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 30})
		m.allowed(w.propose(multicall(buyingUSDC, sweepingUSDC)))
	})
	m.run("a fee in the coin", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 30})
		sweeper := m.newContract("Sweeper")
		payingFee := calldata("unwrapWETH9WithFee(uint256,uint256,address)", 0, 1, sweeper)
		p := w.propose(multicall(buyingUSDC, payingFee, sweepingUSDC))
		m.expectStopped(p, "spend-limit", func() {
			m.send(relayer, call(sweeper, "arm(address)", usdc), transfer(weth, swapRouter02, big.NewInt(10_000)))
			p.execute()
		})
	})
}

// thinPool is a V3 pool of DAI and USDC that has just enough to pay about 2,600 DAI, and asks under 3 USDC for them.
type thinPool struct {
	m   *mainnet
	fee int
}

func (m *mainnet) newThinPool(fee int) thinPool {
	m.send(relayer, call(v3Positions, createPool, dai, usdc, fee, sqrtPrice(ether(1100), dollars(1))),
		call(v3Positions, mintPosition, list{dai, usdc, fee, -346_000, -345_800, ether(2600), 0, 0, 0, relayer.Address, never}))
	return thinPool{m: m, fee: fee}
}

// newThinPoolAtNewFee gives a test a pool of its own on the shared chain, under a fee that no other test uses.
func (m *mainnet) newThinPoolAtNewFee(fee int) thinPool {
	const tickSpacing = 200
	m.send(relayer, call(v3Factory, "enableFeeAmount(uint24,int24)", fee, tickSpacing))
	return m.newThinPool(fee)
}

// ruin has the pool's maker buy its cheap DAI back, and leave a little at a ruinous price.
func (p thinPool) ruin() {
	p.deepen()
	p.m.send(relayer, mintTo(usdc, relayer.Address, dollars(3)), approve(usdc, swapRouter02, dollars(3)),
		call(swapRouter02, exactInputSingle02, list{usdc, dai, p.fee, relayer.Address, dollars(3), 0, 0}))
}

// deepen has the pool take all the USDC that a swap offers, for next to nothing more.
func (p thinPool) deepen() {
	position := list{dai, usdc, p.fee, -200_000, -199_800, ether(9), 0, 0, 0, relayer.Address, never}
	p.m.send(relayer, call(v3Positions, mintPosition, position))
}

// A run that takes little shows little of what a step that is not read can do with the rest.
func TestAStepThatIsNotReadCanTakeWhatASwapHasBought(t *testing.T) {
	swapping := func(pool thinPool, sweeper common.Address) gt.Tx {
		return call(swapRouter02, "multicall(bytes[])", list{
			calldata(exactInputSingle02, list{usdc, dai, pool.fee, addressThis, dollars(2570), ether(2560), 0}),
			calldata("approveMax(address)", sweeper),
			calldata("sweepToken(address,uint256)", dai, 0),
		})
	}
	m := onMainnet(t)
	pool := m.newThinPool(500)

	m.run("at a trusted router", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 30})
		m.trust("Router", swapRouter02)
		sweeper := m.newContract("Sweeper")
		p := w.propose(swapping(pool, sweeper))
		m.expectStopped(p, "spend-limit", func() {
			pool.deepen()
			m.send(relayer, call(sweeper, "arm(address)", dai))
			p.execute()
		})
	})
	m.run("beside another call that has a bound", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 30})
		m.send(w.Account, approve(usdc, swapRouter02, dollars(3)))
		sweeper := m.newContract("Sweeper")
		p := w.propose(call(swapRouter02, "WETH9()"), swapping(pool, sweeper))
		m.expectStopped(p, "metadata-untrusted", func() {
			raise := w.propose(approve(usdc, swapRouter02, abi.MaxUint256))
			m.allowed(raise)
			raise.execute()
			pool.deepen()
			m.send(relayer, call(sweeper, "arm(address)", dai))
			p.execute()
		})
	})
}

// A payout with no minimum of its own pays what lies where it looks, which need not be where the swap left it.
func TestAPayoutIsCreditedOnlyWithWhatItCanReach(t *testing.T) {
	const single = "(" + poolKeyType + ",bool,uint128,uint128,bytes)"
	buyingEther := func(least *big.Int) step {
		return step{0x06, encode(single, list{poolKey(usdc), false, dollars(2570), least, nil})}
	}
	settle := step{0x0b, encode("address,uint256,bool", usdc, 0, byWallet)}
	fair := milliether(990)
	takePortion := step{0x10, encode("address,address,uint256", native, addressThis, 10_000)}
	m := onMainnet(t)

	m.run("a debt that the swap pays off", func(m *mainnet) {
		w := m.limitedTrader(universal2)
		half := milliether(495)
		p := w.propose(route(universal2, v4Swap(take(native, msgSender, half), buyingEther(half), settle, take(native, msgSender, 0))))
		m.expectStopped(p, "spend-limit", func() {
			m.send(relayer, mintTo(usdc, universal2, dollars(1e9)))
			frontRun := step{0x06, encode(single, list{poolKey(usdc), false, dollars(1e9), 0, nil})}
			settleFromRouter := step{0x0b, encode("address,uint256,bool", usdc, 0, byRouter)}
			m.send(relayer, route(universal2, v4Swap(frontRun, settleFromRouter, take(native, msgSender, 0))))
			p.execute()
		})
	})

	// Each of these leaves the coin in the router. In the run, the wallet gets wrapped coin that a thief has put there.
	for name, steps := range map[string][]step{
		"a credit that was taken before": {
			v4Swap(buyingEther(fair), settle, take(native, addressThis, 0), take(native, msgSender, 0)), unwrap(0),
		},
		"a share that was taken before": {v4Swap(buyingEther(fair), settle, takePortion, take(native, msgSender, 0)), unwrap(0)},
		"coin of which a part is wrapped": {
			v4Swap(buyingEther(fair), settle, take(native, addressThis, 0)), wrap(1), sweep(weth, msgSender, 0),
		},
	} {
		m.run(name, func(m *mainnet) {
			w := m.limitedTrader(universal2)
			emptyRouter := route(universal2, sweep(weth, msgSender, 0), sweep(native, msgSender, 0))
			m.send(relayer, transfer(weth, universal2, ether(1)))
			p := w.propose(route(universal2, steps...))
			m.expectStopped(p, "spend-limit", func() {
				m.send(relayer, emptyRouter)
				p.execute()
			})
			m.send(relayer, emptyRouter)
		})
	}
}

// The router reads only 160 bits of a sweep's minimum. A run is not held to a route that also hands over an NFT.
func TestASweepsMinimumIsReadAsTheRouterReadsIt(t *testing.T) {
	m := onMainnet(t)
	w := m.limitedTrader(universal1)
	pool := m.newThinPool(10_000)
	poolPath := slices.Concat(usdc[:], big.NewInt(int64(pool.fee)).FillBytes(make([]byte, 3)), dai[:])
	swap := step{0x00, encode("address,uint256,uint256,bytes,bool", addressThis, dollars(10_000), 0, poolPath, byWallet)}
	overflowing := new(big.Int).Add(maxUint160, common.Big1)
	sweepItem := step{0x17, encode("address,address,uint256", m.newContract("Sweeper"), msgSender, 1)}
	p := w.propose(route(universal1, swap, sweep(dai, msgSender, overflowing), sweepItem))
	m.expectStopped(p, "swap-no-minimum", func() {
		pool.deepen()
		p.execute()
	})
}

// The newer routers work out a V2 swap's input from the reserves, and never check what it has paid.
// A pair that is on the path twice has other reserves the second time.
func TestAnExactOutputOverSeveralV2PairsIsNotChecked(t *testing.T) {
	m := onMainnet(t)
	w := m.limitedTrader(universal2)
	// This makes the pair, unless another test has.
	m.send(relayer, call(v2Router, v2AddLiquidity, usdc, dai, dollars(1), ether(1), 0, 0, relayer.Address, never))
	pair := m.address(call(v2Factory, "getPair(address,address)", usdc, dai))
	m.send(relayer, transfer(usdc, pair, dollars(1e8)), transfer(dai, pair, ether(1e8)), call(pair, "mint(address)", relayer.Address))
	withdrawAll := sync.OnceFunc(func() {
		m.send(relayer, transfer(pair, pair, m.held(pair, relayer.Address)), call(pair, "burn(address)", relayer.Address))
	})
	// The gift makes up for what the second pass falls short in the run.
	m.send(relayer, transfer(usdc, pair, dollars(5)))
	p := w.propose(route(universal2, v2Out(msgSender, ether(1000), dollars(1020), byWallet, usdc, dai, weth, usdc, dai)))
	m.expectStopped(p, "spend-limit", func() {
		withdrawAll()
		m.send(relayer, transfer(usdc, pair, cents(990)), transfer(dai, pair, ether(1010)), call(pair, "sync()"))
		p.execute()
	})
	withdrawAll()
}
