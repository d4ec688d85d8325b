//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// The routers' names for the caller, for themselves, and for all that they hold.
var (
	msgSender       = common.Address{19: 1}
	addressThis     = common.Address{19: 2}
	contractBalance = new(big.Int).Lsh(common.Big1, 255)

	maxUint160 = new(big.Int).Rsh(abi.MaxUint256, 96)
)

// step is a command of the Universal Router, or an action of V4.
type step struct {
	code  byte
	input hexutil.Bytes
}

func plan(steps []step) list {
	var codes []byte
	var inputs list
	for _, s := range steps {
		codes = append(codes, s.code)
		inputs = append(inputs, s.input)
	}
	return list{codes, inputs}
}

func route(router common.Address, commands ...step) gt.Tx {
	return call(router, "execute(bytes,bytes[],uint256)", append(plan(commands), never)...)
}

func path(tokens ...common.Address) hexutil.Bytes { return hexutil.MustDecode(v3Path(tokens...)) }

// These say who pays for a swap.
const (
	byWallet = true
	byRouter = false
)

// mayFail is the bit of a command's code with which the router carries on after that command has failed.
const mayFail = 0x80

func v3In(to common.Address, in, minimum any, payer bool, tokens ...common.Address) step {
	return step{0x00, encode("address,uint256,uint256,bytes,bool", to, in, minimum, path(tokens...), payer)}
}

// v3Out takes its tokens in the order of the swap, and reverses them as V3 wants.
func v3Out(to common.Address, out, maximum any, payer bool, tokens ...common.Address) step {
	slices.Reverse(tokens)
	return step{0x01, encode("address,uint256,uint256,bytes,bool", to, out, maximum, path(tokens...), payer)}
}

func v2In(to common.Address, in, minimum any, payer bool, tokens ...common.Address) step {
	return step{0x08, encode("address,uint256,uint256,address[],bool", to, in, minimum, tokens, payer)}
}

func v2Out(to common.Address, out, maximum any, payer bool, tokens ...common.Address) step {
	return step{0x09, encode("address,uint256,uint256,address[],bool", to, out, maximum, tokens, payer)}
}

func sweep(token, to common.Address, minimum any) step {
	return step{0x04, encode("address,address,uint256", token, to, minimum)}
}

func payPortion(token, to common.Address, bips int) step {
	return step{0x06, encode("address,address,uint256", token, to, bips)}
}

func wrap(amount any) step    { return step{0x0b, encode("address,uint256", addressThis, amount)} }
func unwrap(minimum any) step { return step{0x0c, encode("address,uint256", msgSender, minimum)} }

func v4Swap(actions ...step) step   { return step{0x10, encode("bytes,bytes[]", plan(actions)...)} }
func subPlan(commands ...step) step { return step{0x21, encode("bytes,bytes[]", plan(commands)...)} }

// buyUSDC swaps 0.01 ETH for about 25.62 USDC.
func buyUSDC(router, to common.Address, minimum any) gt.Tx {
	return route(router, wrap(milliether(10)), v3In(to, milliether(10), minimum, byRouter, weth, usdc)).Paying(milliether(10))
}

// sellUSDC is an approval of 100 USDC, and their swap for about 0.0388 WETH.
func sellUSDC(to common.Address) []gt.Tx {
	swap := call(swapRouter02, exactInputSingle02, list{usdc, weth, poolFee, to, dollars(100), for100USDC, 0})
	return []gt.Tx{approve(usdc, swapRouter02, dollars(100)), swap}
}

// for100USDC is a fair minimum in ETH.
var for100USDC = big.NewInt(386e14)

// newTrader returns a wallet that lets a router take its USDC through Permit2.
func (m *mainnet) newTrader(router common.Address) eoa {
	w := m.newWallet()
	m.send(w.Account, approve(usdc, permit2, abi.MaxUint256), permit2Approve(usdc, router, maxUint160, never))
	return w
}

func permit2Approve(token, spender common.Address, amount *big.Int, expiration uint64) gt.Tx {
	return call(permit2, "approve(address,address,uint160,uint48)", token, spender, amount, expiration)
}

func TestUniversalRouter(t *testing.T) {
	for _, version := range []string{"1.2", "2.0"} {
		router := map[string]common.Address{"1.2": universal1, "2.0": universal2}[version]
		run := func(name string, test func(m *mainnet)) { onMainnet(t).run(version+"/"+name, test) }
		swaps := func(name string, tx gt.Tx) { run(name, func(m *mainnet) { m.passes(m.newTrader(router).propose(tx)) }) }

		run("wrap and V3 exact in", func(m *mainnet) {
			v := m.passes(m.newWallet().propose(buyUSDC(router, msgSender, cents(2550))))
			if want := "Swap 0.01 ETH for at least 25.5 USDC via Uniswap Universal Router"; v.Summary != want {
				m.t.Errorf("summary = %q, want %q", v.Summary, want)
			}
			if !slices.ContainsFunc(v.Calls[0].Fields, func(f verdict.Field) bool { return f.Label == "Recipient" }) {
				m.t.Errorf("no recipient among %v", v.Calls[0].Fields)
			}
		})
		run("permit, swap, fee and unwrap", func(m *mainnet) {
			w := m.newWallet()
			m.send(w.Account, approve(usdc, permit2, abi.MaxUint256))
			data, permit := permitSingle(usdc, router, maxUint160, m.after(30*24*time.Hour), m.after(30*time.Minute))
			signature := sign(w.Account, viem[common.Hash](m, "hashTypedData", data))
			m.passes(w.propose(route(router, step{0x0a, encode(permitSingleType+",bytes", permit, signature)},
				v3In(addressThis, dollars(100), 0, byWallet, usdc, weth), payPortion(weth, stranger, 25), unwrap(for100USDC))))
		})
		swaps("V3 over two hops", route(router, v3In(msgSender, dollars(100), ether(99), byWallet, usdc, weth, dai)))
		swaps("V2 exact in", route(router, v2In(msgSender, dollars(100), ether(99), byWallet, usdc, weth, dai)))
		swaps("V2 exact out", route(router, v2Out(msgSender, ether(99), dollars(100), byWallet, usdc, weth, dai)))
		swaps("exact out with a refund", route(router,
			wrap(milliether(10)), v3Out(msgSender, cents(2550), milliether(10), byRouter, weth, usdc), unwrap(0)).Paying(milliether(10)))
		swaps("split with a minimum each", route(router,
			v2In(msgSender, dollars(100), for100USDC, byWallet, usdc, weth),
			v3In(msgSender, dollars(100), for100USDC, byWallet, usdc, weth)))
		swaps("split with one minimum", route(router, wrap(milliether(30)), v2In(addressThis, milliether(10), 0, byRouter, weth, usdc),
			v3In(addressThis, milliether(20), 0, byRouter, weth, usdc), sweep(usdc, msgSender, cents(7650))).Paying(milliether(30)))
		swaps("V2 and then V3", route(router,
			v2In(addressThis, dollars(100), 0, byWallet, usdc, weth), v3In(msgSender, contractBalance, ether(99), byRouter, weth, dai)))
		swaps("a sub-plan", route(router,
			wrap(milliether(10)), subPlan(v3In(msgSender, milliether(10), cents(2550), byRouter, weth, usdc))).Paying(milliether(10)))

		run("an unknown command", func(m *mainnet) {
			// In a sub-plan that may revert, so that the router carries on and only the reading can object.
			unknown := subPlan(step{0x3e, encode("uint256", 1)})
			unknown.code |= mayFail
			buy := v3In(msgSender, milliether(10), cents(2550), byRouter, weth, usdc)
			p := m.newWallet().propose(route(router, wrap(milliether(10)), buy, unknown).Paying(milliether(10)))
			v := m.check(p)
			if v.Decision == verdict.Safe {
				m.t.Errorf("%s is safe", v.Summary)
			}
			m.expectReading(v)
			m.confirm(v, p)
		})
		for name, tc := range map[string]struct {
			tx   gt.Tx
			code string
		}{
			"output to a stranger": {buyUSDC(router, stranger, cents(2550)), "foreign-recipient"},
			"swept to a stranger": {
				route(router, v3In(addressThis, dollars(100), for100USDC, byWallet, usdc, weth), sweep(weth, stranger, 0)),
				"foreign-recipient",
			},
			"no minimum": {buyUSDC(router, msgSender, 0), "swap-no-minimum"},
		} {
			run(name, func(m *mainnet) { m.flags(m.newTrader(router).propose(tc.tx), verdict.Reject, tc.code) })
		}
	}
}

func TestUniswapV4(t *testing.T) {
	const (
		single = "(" + poolKeyType + ",bool,uint128,uint128,bytes)"
		// From 2.1.1 on, a path is followed by a bound on the price of each hop. An empty list sets none.
		hops = "(address,(address,uint24,int24,address,bytes)[],uint256[],uint128,uint128)"
	)
	hop := func(token common.Address) list { return list{token, poolFee, tickSpacing, nil, nil} }
	settle := func(token common.Address) step { return step{0x0b, encode("address,uint256,bool", token, 0, byWallet)} }
	settleAll := func(token common.Address, maximum any) step {
		return step{0x0c, encode("address,uint256", token, maximum)}
	}
	take := func(token, to common.Address) step {
		return step{0x0e, encode("address,address,uint256", token, to, 0)}
	}
	takeAll := func(token common.Address, minimum any) step {
		return step{0x0f, encode("address,uint256", token, minimum)}
	}
	buy := func(minimum any) step {
		return step{0x06, encode(single, list{poolKey(usdc), true, milliether(10), minimum, nil})}
	}
	sell := step{0x06, encode(single, list{poolKey(usdc), false, dollars(100), for100USDC, nil})}
	toDAI := step{0x07, encode(hops, list{usdc, list{hop(native), hop(dai)}, list{}, dollars(100), ether(99)})}
	toExactDAI := step{0x09, encode(hops, list{dai, list{hop(usdc), hop(native)}, list{}, ether(99), dollars(100)})}
	buyExact := step{0x08, encode(single, list{poolKey(usdc), true, cents(2550), milliether(10), nil})}
	eth := milliether(10)
	oneHop := func(actions ...step) gt.Tx { return route(universal2, v4Swap(actions...)) }
	twoHops := func(actions ...step) gt.Tx { return route(universal21, v4Swap(actions...)) }

	for name, tc := range map[string]struct {
		tx      gt.Tx
		finding string
	}{
		"one hop, settle all and take all":  {tx: oneHop(buy(cents(2550)), settleAll(native, eth), takeAll(usdc, cents(2550))).Paying(eth)},
		"one hop, the minimum in take all":  {tx: oneHop(buy(0), settleAll(native, eth), takeAll(usdc, cents(2550))).Paying(eth)},
		"one hop, settle and take":          {tx: oneHop(sell, settle(usdc), take(native, msgSender))},
		"two hops, settle all and take all": {tx: twoHops(toDAI, settleAll(usdc, dollars(100)), takeAll(dai, ether(99)))},
		"two hops, settle and take":         {tx: twoHops(toDAI, settle(usdc), take(dai, msgSender))},
		"exact out over two hops":           {tx: twoHops(toExactDAI, settle(usdc), take(dai, msgSender))},
		"exact out with a refund": {tx: route(universal2,
			v4Swap(buyExact, settleAll(native, eth), takeAll(usdc, cents(2550))),
			sweep(native, msgSender, 0),
		).Paying(eth)},
		"taken by a stranger": {tx: oneHop(sell, settle(usdc), take(native, stranger)), finding: "foreign-recipient"},
		"no minimum":          {tx: oneHop(buy(0), settleAll(native, eth), takeAll(usdc, 0)).Paying(eth), finding: "swap-no-minimum"},
	} {
		onMainnet(t).run(name, func(m *mainnet) {
			p := m.newTrader(tc.tx.To).propose(tc.tx)
			if tc.finding == "" {
				m.passes(p)
			} else {
				m.flags(p, verdict.Reject, tc.finding)
			}
		})
	}
}

const (
	exactInputSingle02 = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"

	// These are the arguments of a V2 swap that is paid in ETH, and of one that is paid in a token.
	v2FromETH   = "(uint256,address[],address,uint256)"
	v2FromToken = "(uint256,uint256,address[],address,uint256)"
)

func TestOlderRouters(t *testing.T) {
	const (
		single = "((address,address,uint24,address,uint256,uint256,uint256,uint160))"
		hops   = "((bytes,address,uint256,uint256,uint256))"
		hops02 = "((bytes,address,uint256,uint256))"
	)
	eth := milliether(10)
	swaps := func(me common.Address) map[string]gt.Tx {
		return map[string]gt.Tx{
			"Router02/exact ETH for tokens": call(v2Router, "swapExactETHForTokens"+v2FromETH,
				cents(2550), list{weth, usdc}, me, never).Paying(eth),
			"Router02/ETH for exact tokens": call(v2Router, "swapETHForExactTokens"+v2FromETH,
				cents(2550), list{weth, usdc}, me, never).Paying(eth),
			"Router02/exact tokens for ETH": call(v2Router, "swapExactTokensForETH"+v2FromToken,
				dollars(100), for100USDC, list{usdc, weth}, me, never),
			"Router02/tokens for exact ETH": call(v2Router, "swapTokensForExactETH"+v2FromToken,
				for100USDC, dollars(100), list{usdc, weth}, me, never),
			"Router02/exact tokens for tokens": call(v2Router, "swapExactTokensForTokens"+v2FromToken,
				dollars(100), ether(99), list{usdc, weth, dai}, me, never),
			"Router02/tokens for exact tokens": call(v2Router, "swapTokensForExactTokens"+v2FromToken,
				ether(99), dollars(100), list{usdc, weth, dai}, me, never),
			"Router02/fee on transfer": call(v2Router, "swapExactTokensForETHSupportingFeeOnTransferTokens"+v2FromToken,
				dollars(100), for100USDC, list{usdc, weth}, me, never),

			"SwapRouter/one hop from ETH": call(swapRouter, "exactInputSingle"+single,
				list{weth, usdc, poolFee, me, never, eth, cents(2550), 0}).Paying(eth),
			"SwapRouter/exact in":  call(swapRouter, "exactInput"+hops, list{path(usdc, weth, dai), me, never, dollars(100), ether(99)}),
			"SwapRouter/exact out": call(swapRouter, "exactOutput"+hops, list{path(dai, weth, usdc), me, never, ether(99), dollars(100)}),
			"SwapRouter/swap and unwrap": call(swapRouter, "multicall(bytes[])", list{
				calldata("exactInputSingle"+single, list{usdc, weth, poolFee, nil, never, dollars(100), for100USDC, 0}),
				calldata("unwrapWETH9(uint256,address)", for100USDC, me),
			}),
			"SwapRouter/swap and refund": call(swapRouter, "multicall(bytes[])", list{
				calldata("exactOutputSingle"+single, list{weth, usdc, poolFee, me, never, cents(2550), eth, 0}),
				calldata("refundETH()"),
			}).Paying(eth),

			"SwapRouter02/exact in": call(swapRouter02, "exactInput"+hops02,
				list{path(usdc, weth, dai), msgSender, dollars(100), ether(99)}),
			"SwapRouter02/V2": call(swapRouter02, "swapExactTokensForTokens(uint256,uint256,address[],address)",
				dollars(100), ether(99), list{usdc, weth, dai}, me),
			"SwapRouter02/swap and unwrap": call(swapRouter02, "multicall(uint256,bytes[])", never, list{
				calldata(exactInputSingle02, list{usdc, weth, poolFee, addressThis, dollars(100), for100USDC, 0}),
				calldata("unwrapWETH9(uint256,address)", for100USDC, me)}),
			"SwapRouter02/swap and refund": call(swapRouter02, "multicall(uint256,bytes[])", never, list{
				calldata("exactOutput"+hops02, list{path(usdc, weth), me, cents(2550), eth}), calldata("refundETH()")}).Paying(eth),
		}
	}
	for name, tx := range swaps(stranger) {
		onMainnet(t).run(name, func(m *mainnet) {
			w := m.newWallet()
			m.send(w.Account, approve(usdc, tx.To, dollars(1000)))
			m.passes(w.propose(swaps(w.Address)[name]))
			if own := swaps(w.Address)[name]; !slices.Equal(own.Data, tx.Data) {
				m.expectFinding(m.check(w.propose(tx)), verdict.Reject, "foreign-recipient")
			}
		})
	}
}

func TestOtherContracts(t *testing.T) {
	m := onMainnet(t)
	m.run("Multicall3", func(m *mainnet) {
		// Multicall3 is the sender of its calls, so all that it can spend is what it is paid.
		w := m.newWallet()
		m.passes(w.propose(call(multicall3, "aggregate3((address,bool,bytes)[])", list{
			list{usdc, false, calldata("transfer(address,uint256)", friend, 0)},
			list{dai, true, calldata("transfer(address,uint256)", friend, 0)},
		})))
		m.passes(w.propose(call(multicall3, "aggregate3Value((address,bool,uint256,bytes)[])", list{
			list{friend, false, milliether(1), nil}, list{stranger, false, milliether(2), nil}}).Paying(milliether(3))))
	})
	m.run("an approval for Multicall3", func(m *mainnet) {
		m.flags(m.newWallet().propose(approve(usdc, multicall3, dollars(100))), verdict.Reject, "approval-open-executor")
	})
	m.run("Permit2", func(m *mainnet) {
		w := m.newWallet()
		m.passes(w.propose(approve(usdc, permit2, abi.MaxUint256)))
		m.passes(w.propose(permit2Approve(usdc, universal2, dollars(100), m.after(time.Hour))))
		m.passes(w.propose(call(permit2, "lockdown((address,address)[])", list{list{usdc, universal2}})))
	})
	m.run("ERC-4626", func(m *mainnet) {
		w := m.newWallet()
		m.send(w.Account, approve(usdc, vault, dollars(20_000)), call(vault, "deposit(uint256,address)", dollars(10_000), w.Address))
		m.passes(w.propose(call(vault, "deposit(uint256,address)", dollars(100), w.Address)))
		m.flags(w.propose(call(vault, "mint(uint256,address)", dollars(80), w.Address)), verdict.Review, "spend-limit")
		m.passes(w.propose(call(vault, "redeem(uint256,address,address)", dollars(80), w.Address, w.Address)))
		m.passes(w.propose(call(vault, "withdraw(uint256,address,address)", dollars(100), w.Address, w.Address)))
		m.flags(w.propose(call(vault, "deposit(uint256,address)", dollars(100), stranger)), verdict.Reject, "foreign-recipient")
	})
}
