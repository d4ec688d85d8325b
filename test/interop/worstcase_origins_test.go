//go:build interop

package interop

import (
	"math/big"
	"testing"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// Funds lose a sixteenth as USDC, which is all that an exchange of the rest allows, and then all that they may as ether.
func TestFundsLoseOneQuarterOverAllTheirAssets(t *testing.T) {
	for name, route := range map[string]struct{ passesUSDC, passesEther bool }{
		"in one wallet":                          {},
		"with another wallet doing the swap":     {passesUSDC: true},
		"with another wallet spending the ether": {passesEther: true},
	} {
		onMainnet(t).run(name, func(m *mainnet) {
			m.deployFeeds()
			m.trust("friend", friend)
			first := m.newWalletForFees("first")
			second := m.newWalletForFees("second")
			m.send(relayer, mintTo(usdc, first.Address, dollars(10_000)))
			m.send(first.Account, approve(usdc, swapRouter02, dollars(10_000)))
			m.send(second.Account, approve(usdc, swapRouter02, dollars(10_000)))
			watch := m.startWatching(overWebSocket)
			carryOut := func(p proposal) {
				v := m.allowed(p)
				p.execute()
				watch.expectQuiet(v)
			}

			holder := first
			carryOut(holder.proposePaying(dollars(400)))
			if route.passesUSDC {
				carryOut(holder.propose(transfer(usdc, second.Address, dollars(9600))))
				holder = second
			}
			carryOut(holder.proposeBuyingEther(dollars(9600), milliether(3710)))
			if route.passesEther {
				carryOut(holder.propose(transfer(weth, second.Address, milliether(3710))))
				holder = second
			}

			// The funds were $10,000, beside $128.50 for fees. A quarter of both is $2,532, and the $2,132 that is left is 0.83 ETH.
			paying := func(amount *big.Int) proposal { return holder.propose(transfer(weth, friend, amount)) }
			if m.isSafe(paying(milliether(830))) {
				m.t.Error("Over a quarter of the funds can be lost.")
			}
			m.allowed(paying(milliether(730)))
		})
	}
}

// newWalletForFees has nothing but 0.05 ETH.
func (m *mainnet) newWalletForFees(name string) eoa {
	w := eoa{m.newKey(name), m}
	m.send(relayer, gt.Tx{To: w.Address, Value: milliether(50)})
	m.configure(&m.wallets, name, w.Address)
	return w
}
