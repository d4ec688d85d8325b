//go:build interop

package interop

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/daemon/home"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func (m *mainnet) budgetsOf(wallet common.Address, asset string) []verdict.Budget {
	m.t.Helper()
	all := fetch[verdict.Budgets](watch{t: m.t, client: m.guard.Client(m.t, home.Agent)}, "/v1/budgets", nil).Items
	return slices.DeleteFunc(all, func(budget verdict.Budget) bool { return budget.Wallet != wallet || budget.Asset != asset })
}

// expectLeftToBeExact wants the rules to pass a payment of all that is left, and to stop one of a unit more.
func (m *mainnet) expectLeftToBeExact(w eoa, budget verdict.Budget, token common.Address, decimals uint8, over verdict.Decision) {
	m.t.Helper()
	units, _ := budget.Left.Units(verdict.Token{Decimals: &decimals})
	for extra, want := range []verdict.Decision{verdict.Safe, over} {
		amount := new(big.Int).Add(units.Num(), big.NewInt(int64(extra)))
		payment := transfer(token, friend, amount)
		if token == (common.Address{}) {
			payment = gt.Tx{To: friend, Value: amount}
		}
		p := w.propose(payment)
		p.request["dryRun"] = true
		if v := m.check(p); v.Decision != want || v.Has("spend-limit") != (extra == 1) {
			m.t.Errorf("%+v: a payment of %s is %s %+v, want %s", budget, amount, v.Decision, v.Findings, want)
		}
	}
}

func TestBudgetsAgreeWithTheRules(t *testing.T) {
	m := onMainnet(t)
	m.deployFeeds()
	m.trust("Friend", friend)
	plain := m.newWallet()
	funded := m.newWallet()
	limited := m.newWallet()
	inDollars := m.newWallet()
	for i, name := range []string{"plain", "funded", "limited", "dollars"} {
		m.wallets[i]["name"] = name
	}
	m.wallets[2]["limits"] = list{object{"asset": "USDC", "per_day": 100, "hard_cap": 150}, object{"asset": "DAI", "hard_cap": 70}}
	m.limitDollars(inDollars.Address, object{"per_day": 500, "per_week": 450})
	watching := m.startWatching(overWebSocket)
	for _, w := range []eoa{plain, limited, inDollars} {
		w.carryOut(m, transfer(usdc, friend, dollars(30)))
		w.carryOut(m, transfer(dai, friend, ether(20)))
	}
	plain.carryOut(m, gt.Tx{To: friend, Value: ether(7)})
	plain.carryOut(m, transfer(usdc, funded.Address, dollars(200_000)))
	for _, tx := range sellUSDC(plain.Address) {
		plain.carryOut(m, tx)
	}
	watching.catchUp()
	for _, w := range []eoa{plain, limited, inDollars} {
		m.allowed(w.propose(transfer(usdc, friend, dollars(12))))
	}

	one := func(w eoa, asset common.Address) verdict.Budget {
		return m.budgetsOf(w.Address, verdict.Asset(asset).ID())[0]
	}
	m.expectLeftToBeExact(plain, one(plain, usdc), usdc, 6, verdict.Review)
	m.expectLeftToBeExact(plain, one(plain, common.Address{}), common.Address{}, 18, verdict.Review)
	m.expectLeftToBeExact(funded, one(funded, usdc), usdc, 6, verdict.Review)
	m.expectLeftToBeExact(funded, one(funded, dai), dai, 18, verdict.Review)
	m.expectLeftToBeExact(limited, one(limited, usdc), usdc, 6, verdict.Review)
	m.expectLeftToBeExact(limited, one(limited, dai), dai, 18, verdict.Reject)

	got := one(limited, usdc)
	if got.Limit != "100" || got.Spent != "30" || got.Reserved != "12" || got.Left != "58" || got.HardCap != "150" {
		t.Errorf("the limit on USDC is %+v", got)
	}
	if wait := time.Until(got.FreesAt); wait < 23*time.Hour || wait > 25*time.Hour {
		t.Errorf("it frees in %s", wait)
	}
	usd := m.budgetsOf(inDollars.Address, "usd")
	if len(usd) != 2 || usd[0].Left != "438" || usd[1].Left != "388" || usd[1].Spent != "50" || usd[1].Period != verdict.PerWeek {
		t.Fatalf("the limits in dollars are %+v", usd)
	}
	m.expectLeftToBeExact(inDollars, usd[1], usdc, 6, verdict.Review)
	if shown := m.budgetsOf(inDollars.Address, verdict.Asset(usdc).ID()); len(shown) > 0 {
		t.Errorf("a default budget is shown that the limit in dollars replaces: %+v", shown)
	}

	// A fee that is over the daily budget is told what is left of that.
	fees := m.budgetsOf(limited.Address, "fees")[0]
	costly := limited.propose(gt.Tx{To: friend})
	costly.request["gas"] = 1_000_000
	costly.request["gasPrice"] = "1000000000000"
	exceeded := m.check(costly).Exceeded
	i := slices.IndexFunc(exceeded, func(limit verdict.ExceededLimit) bool { return limit.Period == verdict.PerDay })
	if i < 0 || exceeded[i].Left.Scaled(18) != string(fees.Left) || fees.Spent == "0" || fees.Reserved == "0" {
		t.Errorf("the budget for fees is %+v, but the verdict says %+v", fees, exceeded)
	}
}
