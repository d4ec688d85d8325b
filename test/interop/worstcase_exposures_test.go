//go:build interop

package interop

import (
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each call here takes little in its simulation, and can take far more through an allowance once it is mined.

// The wallet has 10 USDC when it asks. It then withdraws the rest, which costs nothing, and only then sends the call.
func TestABalanceCanGrowUnderAnUndescribedCall(t *testing.T) {
	for name, allowance := range map[string]*big.Int{"an unlimited allowance": abi.MaxUint256, "a large allowance": dollars(1000)} {
		onMainnet(t).run(name, func(m *mainnet) {
			m.deployFeeds()
			w := m.newDepositor()
			m.limitDollars(w.Address, object{"per_day": 30})
			bazaar := m.newContract("Bazaar")
			m.fund(bazaar)
			m.send(relayer, call(bazaar, "setTerms(uint256,uint256)", dollars(5), ether(5)))
			m.send(w.Account, withdrawFromAave(usdc, dollars(10), w.Address), approve(usdc, bazaar, allowance))

			barter := w.propose(call(bazaar, "barter(address,address)", usdc, dai))
			m.expectFinding(m.check(barter), verdict.Review, "spend-limit")
			m.send(w.Account, approve(usdc, bazaar, dollars(30)))
			m.expectBounded(barter)
		})
	}
}

// The allowance is within the shares' default budget, and the run only looks at it.
func TestAnAllowanceOnSharesCountsAsTheirAsset(t *testing.T) {
	m := onMainnet(t)
	w := m.newSaver()
	collector := m.newContract("Collector")
	collecting := w.propose(call(collector, "collectDue(address)", vault))
	shares := m.held(vault, w.Address)
	m.send(w.Account, approve(vault, collector, new(big.Int).Div(shares, big.NewInt(5))))
	m.expectOverCap(collecting)
	m.send(w.Account, approve(vault, collector, new(big.Int).Div(shares, big.NewInt(100))))
	m.expectBounded(collecting)
}

const fulfillAvailable = "fulfillAvailableOrders(((address,address,(uint8,address,uint256,uint256,uint256)[]," +
	"(uint8,address,uint256,uint256,uint256,address)[],uint8,uint256,uint256,bytes32,uint256,bytes32,uint256),bytes)[]," +
	"(uint256,uint256)[][],(uint256,uint256)[][],bytes32,uint256)"

// Seaport passes over an order that is not open yet, so a run shows nothing of it. Seaport here is a stub that keeps the coin.
func TestAnOrderThatIsPassedOverHasNoBound(t *testing.T) {
	m := onMainnet(t)
	m.answeringForNow(seaport)
	w := m.newCappedWallet(200)
	m.send(w.Account, approve(usdc, seaConduit, abi.MaxUint256))
	filling := func(asked ...any) proposal {
		var none common.Hash
		order := list{list{stranger, nil, list{}, asked, 0, 0, never, none, 0, none, len(asked)}, nil}
		// geth cannot parse a list of lists of tuples, but any empty list has the same encoding.
		parsable := strings.ReplaceAll(fulfillAvailable, "(uint256,uint256)[][]", "uint256[]")
		encoded := calldata(parsable, list{order}, list{}, list{}, none, 1)
		tx := gt.Tx{To: seaport, Data: append(crypto.Keccak256([]byte(fulfillAvailable))[:4], encoded[4:]...)}
		return w.propose(tx.Paying(milliether(1)))
	}
	payment := func(amount int64) list { return list{1, usdc, 0, dollars(amount), dollars(amount), stranger} }
	item := list{2, m.newContract("Trinkets"), 1, 1, 1, stranger}
	m.expectFinding(m.check(filling(payment(10_000), item)), verdict.Review, "spend-limit")
	m.expectOverCap(filling(payment(10_000)))
}

// The shares that the wallet still holds give it a default budget of 2,000 of them.
func TestSharesThatArePaidOutCountAsTheirAsset(t *testing.T) {
	m := onMainnet(t)
	w := m.newSaver()
	escrow := m.newContract("Escrow")
	m.trust("Escrow", escrow)
	m.trust("Friend", friend)
	shares := m.held(vault, w.Address)
	part := func(parts int64) *big.Int { return new(big.Int).Div(shares, big.NewInt(parts)) }
	m.send(w.Account, approve(vault, escrow, part(5)), call(escrow, "lock(address,uint256)", vault, part(5)))
	releasing := func(amount *big.Int) proposal {
		return w.propose(call(escrow, "release(address,address,uint256)", vault, friend, amount))
	}
	m.expectOverCap(releasing(part(10)))
	m.allowed(releasing(part(100)))
}
