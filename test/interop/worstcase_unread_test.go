//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// Each call here goes to a built-in contract, in a form that hides the most that it can take. The wallets may lose $30 a day.

// Uniswap's routers pass over what follows a path's last token, if that is too short to be another hop.
func TestAPaddedPathHidesNoMaximum(t *testing.T) {
	const fee, tickSpacing = 2000, 200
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
	// Other tests have the thin pools of the usual fees.
	m.send(relayer, call(v3Factory, "enableFeeAmount(uint24,int24)", fee, tickSpacing))
	pool := m.newThinPool(fee)
	for name, swap := range swaps {
		m.run(name, func(m *mainnet) {
			w := m.limitedTrader(universal2)
			swapping := swap(w.Address)
			m.trust("Router", swapping.To)
			p := w.propose(swapping)
			m.expectStopped(p, "spend-limit", func() {
				// The pool's maker buys its cheap DAI back, and leaves a little at a ruinous price.
				pool.deepen()
				m.send(relayer, mintTo(usdc, relayer.Address, dollars(3)), approve(usdc, swapRouter02, dollars(3)),
					call(swapRouter02, exactInputSingle02, list{usdc, dai, fee, relayer.Address, dollars(3), 0, 0}))
				p.execute()
			})
		})
	}
}
