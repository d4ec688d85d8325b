//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// Each call here goes to a built-in contract, in a form that hides the most that it can take. The wallets may lose $30 a day.

// Uniswap's routers pass over what follows a path's last token, if that is too short to be another hop.
func TestAPaddedPathHidesNoMaximum(t *testing.T) {
	const fee = 2000
	padded := slices.Concat(usdc[:], big.NewInt(fee).FillBytes(make([]byte, 3)), dai[:], []byte{0})
	swaps := map[string]func(to common.Address) gt.Tx{
		"SwapRouter02": func(to common.Address) gt.Tx {
			return call(swapRouter02, "exactInput((bytes,address,uint256,uint256))", list{padded, to, dollars(2570), 1})
		},
		"Universal Router": func(to common.Address) gt.Tx {
			return route(universal2, step{0x00, encode("address,uint256,uint256,bytes,bool", to, dollars(2570), 1, padded, byWallet)})
		},
	}
	m := onMainnet(t)
	pool := m.newThinPoolAtNewFee(fee)
	for name, swap := range swaps {
		m.run(name, func(m *mainnet) {
			w := m.limitedTrader(universal2)
			swapping := swap(w.Address)
			m.trust("Router", swapping.To)
			p := w.propose(swapping)
			m.expectStopped(p, "spend-limit", func() {
				pool.ruin()
				p.execute()
			})
		})
	}
}

// The order asks for an NFT that is only a prop, so it is no purchase. It ends before any further run.
func TestASaleHidesNoRisingPrice(t *testing.T) {
	const erc20, erc721 = 1, 2
	var none common.Hash
	m := onMainnet(t)
	w := m.newSeaportUser()
	m.construct(seaport, shared.ours["OrderMarket"])
	item := list{erc721, m.newContract("FakeItem"), 1, 1, 1, stranger}
	filling := func(firstFee, lastFee *big.Int) proposal {
		fee := list{erc20, usdc, 0, firstFee, lastFee, stranger}
		terms := list{stranger, nil, list{}, list{item, fee}, 0, m.after(0), m.after(4 * time.Minute), none, 0, none, 2}
		return w.propose(callSeaport("fulfillOrder", []string{seaportOrder, "bytes32"}, list{terms, nil}, none))
	}
	rising := filling(dollars(1), dollars(5000))
	m.expectStopped(rising, "spend-limit", func() {
		m.skip(3 * time.Minute)
		rising.execute()
	})
	m.allowed(filling(dollars(1), dollars(1)))
}

// V4's position manager reads only the low bits of an offset. This is a trusted copy of it, which no descriptor describes.
func TestAStrayBitHidesNoOfferAtACopy(t *testing.T) {
	const mint, settlePair = 0x02, 0x0d
	m := onMainnet(t)
	w := m.limitedWallet(object{"per_day": 30})
	manager := m.newKey("copy of the manager").Address
	m.construct(manager, m.artifact("@uniswap/v4-periphery/foundry-out/PositionManager.sol/PositionManager.json"),
		poolManager, permit2, common.Big0, stranger, weth)
	m.trust("Positions", manager)
	swapper := m.newKey("swapper").Address
	m.construct(swapper, m.artifact("@uniswap/v4-core/out/PoolSwapTest.sol/PoolSwapTest.json"), poolManager)
	for _, token := range []common.Address{dai, usdc} {
		m.send(w.Account, approve(token, permit2, maxUint160), permit2Approve(token, manager, maxUint160, never))
	}
	// Below its range the position takes a billionth of a DAI or so, and above it 2,570 USDC.
	pool := list{dai, usdc, 1234, 60, nil}
	belowRange := new(big.Int).Lsh(common.Big1, 95)
	aboveRange := new(big.Int).Lsh(common.Big1, 97)
	m.send(relayer, call(poolManager, "initialize("+poolKeyType+",uint160)", pool, belowRange))
	minting := encode(poolKeyType+",int24,int24,uint256,uint128,uint128,address,bytes",
		pool, 0, 60, 855_000_000_000, ether(1), dollars(2600), w.Address, nil)
	const hookDataOffset = 11 * 32
	minting[hookDataOffset] = 1
	actions := plan([]step{{mint, minting}, {settlePair, encode("address,address", dai, usdc)}})
	p := w.propose(call(manager, "modifyLiquidities(bytes,uint256)", encode("bytes,bytes[]", actions...), never))
	m.expectStopped(p, "spend-limit", func() {
		swap := "swap(" + poolKeyType + ",(bool,int256,uint160),(bool,bool),bytes)"
		m.send(relayer, call(swapper, swap, pool, list{false, -1, aboveRange}, list{false, false}, nil))
		p.execute()
		// The thief buys all of the position's USDC for that billionth.
		m.send(relayer, approve(dai, swapper, ether(1)),
			call(swapper, swap, pool, list{true, -1_000_000_000_000, belowRange}, list{false, false}, nil))
	})
}
