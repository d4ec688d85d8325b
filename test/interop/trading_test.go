//go:build interop

package interop

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Nothing is trusted in these tests, and each wallet may lose 300 dollars a day.

var (
	v4Positions = named("V4Positions", "0xbD216513d74C8cf14cf4747E6AaA6420FF64ee9e")
	swapProxy   = named("SwapProxy", "0x02E5be68D46DAc0B524905bfF209cf47EE6dB2a9")
)

func (m *mainnet) newDollarTrader() eoa {
	m.deployFeeds()
	w := m.newWallet()
	m.limitDollars(w.Address, object{"per_day": 300})
	return w
}

// carryOut wants a call to be safe, and then makes it.
func (w eoa) carryOut(m *mainnet, tx gt.Tx) {
	m.t.Helper()
	p := w.propose(tx)
	m.t.Log(m.allowed(p).Summary)
	p.execute()
}

func TestV3Positions(t *testing.T) {
	m := onMainnet(t)
	w := m.newDollarTrader()
	// The same tokens have a second pool, where a thief sells ETH at ten times its price.
	const thiefsFee = 500
	m.send(relayer, call(v3Positions, createPool, usdc, weth, thiefsFee, sqrtPrice(dollars(25_700), ether(1))))
	others, _ := m.newPosition(stranger)
	inOneCall := func(steps ...any) gt.Tx { return call(v3Positions, "multicall(bytes[])", steps) }
	mint := func(fee int, owner common.Address, leastUSDC, leastETH *big.Int) hexutil.Bytes {
		return calldata(mintPosition, list{usdc, weth, fee, -887_220, 887_220, dollars(2570), ether(1), leastUSDC, leastETH, owner, never})
	}
	refund := calldata("refundETH()")
	fair := mint(poolFee, w.Address, dollars(2560), milliether(996))
	increase := func(id *big.Int) gt.Tx {
		return call(v3Positions, increaseLiquidity, list{id, dollars(2570), ether(1), dollars(2560), milliether(996), never})
	}
	w.carryOut(m, approve(usdc, v3Positions, abi.MaxUint256))
	w.carryOut(m, approve(weth, v3Positions, abi.MaxUint256))
	w.carryOut(m, call(weth, "deposit()").Paying(ether(2)))

	for _, tx := range []gt.Tx{
		inOneCall(mint(thiefsFee, w.Address, dollars(2560), milliether(99))),
		inOneCall(mint(poolFee, w.Address, common.Big0, common.Big0)),
		inOneCall(fair).Paying(ether(1)),
	} {
		m.expectFinding(m.check(w.propose(tx)), verdict.Review, "spend-limit")
	}
	for _, tx := range []gt.Tx{inOneCall(mint(poolFee, stranger, dollars(2560), milliether(996))), increase(others)} {
		m.expectFinding(m.check(w.propose(tx)), verdict.Reject, "foreign-recipient")
	}

	w.carryOut(m, inOneCall(fair, refund).Paying(ether(1)))
	id := m.number(call(v3Positions, "tokenOfOwnerByIndex(address,uint256)", w.Address, 0))
	w.carryOut(m, increase(id))
	liquidity := m.read(call(v3Positions, "positions(uint256)", id))[7].Big()
	closing := func(to common.Address) gt.Tx {
		return inOneCall(
			calldata(decreaseLiquidity, list{id, liquidity, dollars(5000), milliether(1900), never}),
			calldata(collectFees, list{id, nil, maxUint128, maxUint128}),
			calldata("unwrapWETH9(uint256,address)", 0, w.Address),
			calldata("sweepToken(address,uint256,address)", usdc, 0, to),
			calldata("burn(uint256)", id),
		)
	}
	collect := func(to common.Address) gt.Tx {
		return call(v3Positions, collectFees, list{id, to, maxUint128, maxUint128})
	}
	for _, tx := range []gt.Tx{closing(stranger), collect(stranger)} {
		m.expectFinding(m.check(w.propose(tx)), verdict.Reject, "foreign-recipient")
	}
	w.carryOut(m, collect(w.Address))
	w.carryOut(m, closing(w.Address))
}

func TestV4Positions(t *testing.T) {
	m := onMainnet(t)
	var none common.Address
	m.construct(v4Positions, m.artifact("@uniswap/v4-periphery/foundry-out/PositionManager.sol/PositionManager.json"),
		poolManager, permit2, big.NewInt(300_000), none, weth)
	w := m.newDollarTrader()
	// This address has none of the bits that ask for a hook's calls, which the dynamic fee allows.
	hooked := list{native, usdc, 0x800000, tickSpacing, common.Address{0xbb}}
	m.send(relayer, call(poolManager, "initialize("+poolKeyType+",uint160)", hooked, sqrtPrice(ether(1), dollars(2570))))
	liquidity := new(big.Int).Sqrt(new(big.Int).Mul(ether(1), dollars(2570)))
	modify := func(actions ...step) gt.Tx {
		return call(v4Positions, "modifyLiquidities(bytes,uint256)", encode("bytes,bytes[]", plan(actions)...), never)
	}
	mostETH := milliether(1005)
	mint := func(pool list, owner common.Address) step {
		const arguments = poolKeyType + ",int24,int24,uint256,uint128,uint128,address,bytes"
		return step{0x02, encode(arguments, pool, -887_220, 887_220, liquidity, mostETH, dollars(2583), owner, nil)}
	}
	settle := step{0x0d, encode("address,address", native, usdc)}
	refund := step{0x14, encode("address,address", native, msgSender)}
	take := func(to common.Address) step { return step{0x11, encode("address,address,address", native, usdc, to)} }
	w.carryOut(m, approve(usdc, permit2, abi.MaxUint256))
	w.carryOut(m, permit2Approve(usdc, v4Positions, maxUint160, never))

	checking := func(actions ...step) *verdict.Verdict { return m.check(w.propose(modify(actions...).Paying(mostETH))) }
	m.expectFinding(checking(mint(hooked, w.Address), settle, refund), verdict.Review, "spend-limit")
	m.expectFinding(checking(mint(poolKey(usdc), stranger), settle, refund), verdict.Reject, "foreign-recipient")

	id := m.number(call(v4Positions, "nextTokenId()"))
	const change = "uint256,uint256,uint128,uint128,bytes"
	w.carryOut(m, modify(mint(poolKey(usdc), w.Address), settle, refund).Paying(mostETH))
	w.carryOut(m, modify(step{0x00, encode(change, id, liquidity, mostETH, dollars(2583), nil)}, settle, refund).Paying(mostETH))

	decrease := step{0x01, encode(change, id, liquidity, 0, 0, nil)}
	burn := step{0x03, encode("uint256,uint128,uint128,bytes", id, 0, 0, nil)}
	for _, removal := range []step{decrease, burn} {
		m.expectFinding(m.check(w.propose(modify(removal, take(stranger)))), verdict.Reject, "foreign-recipient")
	}
	// The position's coin pays for one in a hooked pool that holds only the coin, so no transfer shows it.
	const arguments = poolKeyType + ",int24,int24,uint128,uint128,address,bytes"
	moved := step{0x05, encode(arguments, hooked, 0, 60, ether(2), 0, w.Address, nil)}
	m.expectFinding(m.check(w.propose(modify(decrease, moved, take(msgSender)))), verdict.Review, "spend-limit")
	w.carryOut(m, modify(decrease, take(msgSender)))
	w.carryOut(m, modify(burn, take(w.Address)))
}

func TestSwapProxy(t *testing.T) {
	m := onMainnet(t)
	m.construct(swapProxy, shared.ours["SwapProxy"])
	w := m.newDollarTrader()
	through := func(router, to common.Address) gt.Tx {
		commands := plan([]step{v3In(to, contractBalance, milliether(995), byRouter, usdc, weth)})
		const execute = "execute(address,address,uint256,bytes,bytes[],uint256)"
		return call(swapProxy, execute, router, usdc, dollars(2570), commands[0], commands[1], never)
	}
	w.carryOut(m, approve(usdc, swapProxy, abi.MaxUint256))
	// To the router, the caller is the proxy.
	for _, tx := range []gt.Tx{through(universal2, msgSender), through(universal2, stranger), through(stranger, w.Address)} {
		m.expectFinding(m.check(w.propose(tx)), verdict.Reject, "foreign-recipient")
	}
	w.carryOut(m, through(universal2, w.Address))
}

func TestCoWWithNothingTrusted(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	w := m.newDollarTrader()
	w.carryOut(m, approve(usdc, cowRelayer, abi.MaxUint256))
	order := cowOrder{owner: w.Address, sold: dollars(2570), bought: milliether(995), validTo: m.after(time.Hour)}
	cheap := order
	cheap.bought = milliether(10)
	if v := m.check(w.proposeSigning(cheap.typedData(), nil)); v.Decision == verdict.Safe {
		t.Errorf("%s is safe", v.Summary)
	}
	uid := order.uid(m)
	preSign := call(cow, "setPreSignature(bytes,bool)", uid, true)
	m.expectFinding(m.check(w.propose(preSign)), verdict.Review, "safe-opaque-approval")
	m.allowed(w.proposeSigning(order.typedData(), nil))
	w.carryOut(m, preSign)
	m.allowed(w.proposeSigning(typedData(cowDomain, object{"orderUids": list{uid}}, "OrderCancellations(bytes[] orderUids)"), nil))
	w.carryOut(m, call(cow, "setPreSignature(bytes,bool)", uid, false))
	w.carryOut(m, call(cow, "invalidateOrder(bytes)", uid))
}
