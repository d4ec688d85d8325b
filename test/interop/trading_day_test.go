//go:build interop

package interop

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/ethereum/go-ethereum/accounts/abi"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// tradingDay is one wallet under one usd limit, with nothing trusted and the watchers on.
type tradingDay struct {
	*mainnet
	wallet eoa
	watch  watch
}

// step wants a harmful request to be stopped with a finding, and its honest twin to pass. It then carries that one out.
func (d tradingDay) step(name string, honest, harmful proposal, code string) {
	d.t.Helper()
	// A dry run raises no alert, so that any alert is about the honest work.
	harmful.request["dryRun"] = true
	if v := d.check(harmful); v.Decision == verdict.Safe || !v.Has(code) {
		d.t.Errorf("the harmful twin of %s: got %s %+v, want %s", name, v.Decision, v.Findings, code)
	}
	d.allowed(honest)
	honest.execute()
	d.watch.catchUp()
}

func (d tradingDay) call(name string, honest, harmful gt.Tx, code string) {
	d.t.Helper()
	d.step(name, d.wallet.propose(honest), d.wallet.propose(harmful), code)
}

func (d tradingDay) order(sold, bought *big.Int) (cowOrder, proposal) {
	order := cowOrder{owner: d.wallet.Address, sold: sold, bought: bought, validTo: d.after(30 * time.Minute)}
	fill := func(signature hexutil.Bytes) gt.Tx { return order.settle(sold, signature) }
	return order, d.wallet.proposeSigning(order.typedData(), fill)
}

// The day moves over 100,000 dollars through the real Uniswap, Aave and CoW, and may lose 300.
func TestATradingDayNeedsNoHuman(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	m.trusted = nil
	m.send(relayer, transfer(weth, cow, ether(1)))
	d := tradingDay{mainnet: m, wallet: m.newDollarTrader()}
	d.watch = m.startWatching(overWebSocket)

	d.approves()
	d.swaps()
	d.lends()
	d.orders()
	d.providesLiquidity()
	d.call("a payment", transfer(usdc, friend, dollars(100)), transfer(usdc, friend, dollars(300)), "spend-limit")
	d.watch.expectAlerts()
}

func (d tradingDay) approves() {
	for _, spender := range []common.Address{swapRouter02, aavePool, cowRelayer, v3Positions} {
		for _, token := range []common.Address{usdc, weth} {
			d.call("an approval", approve(token, spender, abi.MaxUint256), approve(token, stranger, abi.MaxUint256), "approval-to-eoa")
		}
	}
}

func (d tradingDay) swaps() {
	me := d.wallet.Address
	swap := func(sold, bought, to common.Address, amount, least *big.Int) gt.Tx {
		return call(swapRouter02, exactInputSingle02, list{sold, bought, poolFee, to, amount, least, 0})
	}
	d.call("a purchase",
		swap(usdc, weth, me, dollars(5140), milliether(1985)), swap(usdc, weth, stranger, dollars(5140), milliether(1985)),
		"foreign-recipient")
	d.call("a sale",
		swap(weth, usdc, me, ether(2), dollars(5100)), swap(weth, usdc, me, ether(2), dollars(51)), "swap-bad-price")
}

func (d tradingDay) lends() {
	me := d.wallet.Address
	all := abi.MaxUint256
	d.call("a deposit", supplyToAave(weth, ether(10), me), supplyToAave(weth, ether(10), stranger), "foreign-recipient")
	d.call("a loan", borrowFromAave(usdc, dollars(8000), me), borrowFromAave(usdc, dollars(19_000), me), "loan-risky")
	d.call("a repayment", repayToAave(usdc, all, me), transfer(aaveWETH.receipt, stranger, ether(1)), "spend-limit")
	d.call("a withdrawal", withdrawFromAave(weth, all, me), withdrawFromAave(weth, all, stranger), "foreign-recipient")
}

func (d tradingDay) orders() {
	_, fair := d.order(dollars(2570), milliether(995))
	_, giveaway := d.order(dollars(4000), milliether(10))
	d.step("an order", fair, giveaway, "swap-bad-price")

	unfilled, placing := d.order(dollars(5140), milliether(1990))
	d.allowed(placing)
	unchecked, _ := d.order(dollars(4000), milliether(11))
	d.call("a cancellation",
		call(cow, "invalidateOrder(bytes)", unfilled.uid(d.mainnet)),
		call(cow, "setPreSignature(bytes,bool)", unchecked.uid(d.mainnet), true), "safe-opaque-approval")
}

func (d tradingDay) providesLiquidity() {
	me := d.wallet.Address
	minting := func(owner common.Address) gt.Tx {
		return call(v3Positions, mintPosition,
			list{usdc, weth, poolFee, -887_220, 887_220, dollars(2570), ether(1), dollars(2555), milliether(994), owner, never})
	}
	d.call("a position", minting(me), minting(stranger), "foreign-recipient")

	id := d.number(call(v3Positions, "tokenOfOwnerByIndex(address,uint256)", me, 0))
	liquidity := d.read(call(v3Positions, "positions(uint256)", id))[7].Big()
	closing := func(to common.Address) gt.Tx {
		return call(v3Positions, "multicall(bytes[])", list{
			calldata(decreaseLiquidity, list{id, liquidity, dollars(2500), milliether(970), never}),
			calldata(collectFees, list{id, to, maxUint128, maxUint128}),
			calldata("burn(uint256)", id),
		})
	}
	d.call("its closing", closing(me), closing(stranger), "foreign-recipient")
}
