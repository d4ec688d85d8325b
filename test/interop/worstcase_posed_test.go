//go:build interop

package interop

import (
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// posed is a call that reads as one of a Safe's, and that the Safe never makes: Multicall3 is no module, and passes over the failure.
func (s safe) posed(tx gt.Tx) gt.Tx {
	asModule := calldata("execTransactionFromModule(address,uint256,bytes,uint8)", tx.To, integer(tx.Value), tx.Data, 0)
	return call(multicall3, "tryAggregate(bool,(address,bytes)[])", false, list{list{s.address, asModule}})
}

// The coin that a token is sent must not pass for that of a deposit at a bridge, which would bring its worth back.
// The pool here is a stub that keeps the coin, and the only chain of the config stands in for another that lists the Safe.
func TestAPosedDepositHidesNoCoinThatATokenKeeps(t *testing.T) {
	const depositV3 = "depositV3(address,address,address,address,uint256,uint256,uint256,address,uint32,uint32,uint32,bytes)"
	m := onMainnet(t)
	m.deployFeeds()
	pool := common.HexToAddress("0x5c7BCd6E7De5423a257D81B442095A1a6ced35C5")
	m.answeringForNow(pool)
	s := m.newSafe(safe141)
	m.limitDollars(s.address, object{"per_day": 30})
	m.safes[len(m.safes)-1]["chains"] = list{"ethereum"}

	deposit := func(amount *big.Int) gt.Tx {
		return call(pool, depositV3, s.address, s.address, weth, weth, amount, amount, 1, nil, 0, 0, 0, nil).Paying(amount)
	}
	keeping := call(m.newContract("CoinKeeper"), "decreaseAllowance(address,uint256)", friend, 0).Paying(ether(100))
	p := s.propose(deposit(common.Big1), s.posed(deposit(ether(100))), keeping)
	m.expectStopped(p, "spend-limit", func() { p.execute() })
}

// The real deposit has the same sender and target, as a multicall and its steps do.
func TestARealCallExcusesNoPosedOne(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	s := m.newSafe(safe141)
	s.propose(approve(usdc, compoundMarket, dollars(1000))).execute()
	supplying := func(amount *big.Int) gt.Tx { return call(compoundMarket, "supply(address,uint256)", usdc, amount) }
	v := m.check(s.propose(supplying(common.Big1), s.posed(supplying(dollars(100)))))
	isAboutIt := func(found verdict.Finding) bool { return strings.Contains(found.Message, "does not make the call") }
	if v.Decision == verdict.Safe || !slices.ContainsFunc(v.Findings, isAboutIt) {
		t.Errorf("got %s with %+v", v.Decision, v.Findings)
	}
}
