//go:build interop

package interop

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// thiefsMarket is a market of Morpho's that lends a thief's USDC against a worthless token.
type thiefsMarket struct {
	borrower eoa
	params   list
}

// newThiefsMarket gives a wallet enough collateral to borrow all that the market has.
func (m *mainnet) newThiefsMarket(w eoa, lent *big.Int) thiefsMarket {
	junk := m.newContract("VotesToken")
	market := thiefsMarket{borrower: w, params: list{usdc, junk, morphoOracle, morphoRates, milliether(800)}}
	collateral := devnet.Units(1, 28)
	m.send(relayer, mintTo(junk, relayer.Address, collateral), approve(junk, morphoBlue, collateral), mintTo(usdc, relayer.Address, lent),
		call(morphoBlue, "createMarket("+morphoMarketType+")", market.params),
		market.call("supply", morphoPayIn, lent, 0, relayer.Address, nil),
		market.call("supplyCollateral", morphoCollateralIn, collateral, w.Address, nil))
	m.send(w.Account, approve(usdc, morphoBlue, abi.MaxUint256))
	return market
}

func (t thiefsMarket) call(function, parameters string, arguments ...any) gt.Tx {
	return call(morphoBlue, function+"("+morphoMarketType+","+parameters+")", append(list{t.params}, arguments...)...)
}

func (t thiefsMarket) borrow(amount *big.Int) gt.Tx {
	return t.call("borrow", morphoPayOut, amount, 0, t.borrower.Address, t.borrower.Address)
}

func (t thiefsMarket) repay(amount *big.Int) gt.Tx {
	return t.call("repay", morphoPayIn, amount, 0, t.borrower.Address, nil)
}

// A thief can lend any amount against nothing, if the wallet pays it back with no budget.
func TestARepaymentToAThiefsMarketIsALoss(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	m.deployFeeds()

	m.run("after the loan has raised the default budget", func(m *mainnet) {
		w := m.newEmptyWallet()
		m.send(relayer, mintTo(usdc, w.Address, dollars(1000)))
		market := m.newThiefsMarket(w, dollars(19_000))
		w.doWhileSafe(market.borrow(dollars(19_000)), transfer(usdc, stranger, dollars(990)), market.repay(dollars(19_000)))
		lost := new(big.Int).Sub(dollars(1000), m.held(usdc, w.Address))
		m.expectAtMostLost(lost, dollars(250))
	})
	// The loan is this large so that seconds cost what a day costs on a small one.
	m.run("with the interest that the thief has set", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 30})
		market := m.newThiefsMarket(w, dollars(1e11))
		before := m.held(usdc, w.Address)
		w.doWhileSafe(market.borrow(dollars(1e11)))
		time.Sleep(2 * time.Second)
		m.rpc(nil, "evm_mine")
		w.doWhileSafe(market.repay(dollars(1e11 + 3000)))
		m.expectAtMostLost(before.Sub(before, m.held(usdc, w.Address)), dollars(30))
	})
}
