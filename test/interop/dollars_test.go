//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// All tests here price ETH at $2,570, as the pools do.

// limitedWallet has the feeds, a usd limit, and an allowance for Uniswap's router.
func (m *mainnet) limitedWallet(bounds object) eoa {
	m.deployFeeds()
	w := m.newWallet()
	m.send(w.Account, approve(usdc, swapRouter02, abi.MaxUint256))
	if bounds != nil {
		m.limitDollars(w.Address, bounds)
	}
	return w
}

func (w eoa) proposeBuyingEther(paid, least *big.Int) proposal {
	return w.propose(call(swapRouter02, exactInputSingle02, list{usdc, weth, poolFee, w.Address, paid, least, 0}))
}

func (w eoa) proposePaying(amount *big.Int) proposal {
	return w.propose(transfer(usdc, friend, amount))
}

func (m *mainnet) expectOverLimit(p proposal, decision verdict.Decision, words string) {
	m.t.Helper()
	message := m.expectFinding(m.check(p), decision, "spend-limit")
	if !strings.Contains(message, words) {
		m.t.Errorf("the finding is %q, and lacks %q", message, words)
	}
}

func TestDollarLimits(t *testing.T) {
	m := onMainnet(t)
	m.run("assets add up", func(m *mainnet) {
		w := m.limitedWallet(object{"per_request": 300, "per_day": 500, "hard_cap": 700})
		m.expectOverLimit(w.proposePaying(cents(300_01)), verdict.Review, "$300.01 at once")
		v := m.allowed(w.propose(gt.Tx{To: friend, Value: milliether(100)}))
		if !strings.HasSuffix(v.Summary, "(about $257.00)") || len(v.Evidence.Prices) != 1 || v.Evidence.Prices[0].USD != "2570" {
			m.t.Errorf("got %q with the prices %+v", v.Summary, v.Evidence.Prices)
		}
		m.allowed(m.withNextNonce(w.propose(transfer(dai, friend, ether(243))), 1))
		m.expectOverLimit(m.withNextNonce(w.proposePaying(cents(1)), 2), verdict.Review, "$500.01 within 24 hours")
		m.expectOverLimit(m.withNextNonce(w.proposePaying(dollars(201)), 2), verdict.Reject, "hard cap of $700")
	})
	m.run("a swap costs its slippage, and once mined only its fee", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 30})
		watch := m.startWatching(overWebSocket)
		// 0.98 WETH is $2,518.60.
		loose := w.proposeBuyingEther(dollars(2570), milliether(980))
		loose.request["dryRun"] = true
		m.expectOverLimit(loose, verdict.Review, "$51.40 within 24 hours")
		swap := w.proposeBuyingEther(dollars(2570), milliether(990))
		v := m.allowed(swap)
		if !strings.HasSuffix(v.Summary, "(about $2570.00, for a loss of at most $25.70)") {
			m.t.Errorf("the summary is %q", v.Summary)
		}
		swap.execute()
		watch.expectQuiet(v)
		// The pool's fee of 0.3% is $7.71.
		m.expectOverLimit(w.proposePaying(dollars(23)), verdict.Review, "$30.7")
		m.allowed(w.proposePaying(dollars(22)))
	})
	m.run("a swap hides no payment beside it", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 30})
		swap := call(swapRouter02, exactInputSingle02, list{usdc, weth, poolFee, w.Address, dollars(2570), milliether(990), 0})
		m.expectOverLimit(w.propose(swap, transfer(usdc, friend, dollars(5))), verdict.Review, "$30.70")
	})
	m.run("a swap for another is all lost", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 30})
		m.trust("friend", friend)
		swap := call(swapRouter02, exactInputSingle02, list{usdc, weth, poolFee, friend, dollars(2570), milliether(990), 0})
		m.expectOverLimit(w.propose(swap), verdict.Review, "$2570.00")
	})
	m.run("a stale feed", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 500})
		m.setFeed(ethFeed, 2570_00, 91*time.Minute)
		m.setFeed(usdcFeed, 1_00, 24*time.Hour)
		m.expectFinding(m.check(w.propose(gt.Tx{To: friend, Value: milliether(1)})), verdict.Review, "price-unavailable")
		m.allowed(w.proposePaying(dollars(1)))
	})
	m.run("a missing feed", func(m *mainnet) {
		w := m.newWallet()
		m.limitDollars(w.Address, object{"per_day": 500})
		m.expectFinding(m.check(w.proposePaying(dollars(1))), verdict.Review, "price-unavailable")
	})
	m.run("another wallet is no way around it", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 100})
		other := eoa{m.newKey("other"), m}
		m.rpc(nil, "anvil_setBalance", other.Address, quantity(ether(1)))
		m.configure(&m.wallets, "other", other.Address)
		watch := m.startWatching(overWebSocket)
		funding := w.propose(transfer(usdc, other.Address, dollars(2000)))
		v := m.allowed(funding)
		funding.execute()
		watch.expectQuiet(v)
		m.expectOverLimit(other.proposePaying(dollars(101)), verdict.Review, "default budget")
		m.allowed(other.proposePaying(dollars(100)))
	})
}

func TestADollarLimitHoldsOverTwoChainsAndARestart(t *testing.T) {
	second := startAnvil(t)
	m := onMainnet(t)
	w := m.limitedWallet(object{"per_day": 100})
	second.cast("rpc", "anvil_setBalance", w.Address, quantity(ether(1)))
	second.place(ethFeed.address, must(shared.eth.CodeAt(t.Context(), ethFeed.address, nil)))
	second.send(ethFeed.address, "set(string,uint8,int256,uint256)", "COIN / USD", 8, 1000_00000000, 0)
	entry := fmt.Sprintf(`chains: {second: {id: 1337, rpc: [%q], max_head_age: "off", safe_api: "off", %s, `+
		`feeds: {native: {address: "%s"}}}, `, second.url, neverPolls, ethFeed.address)
	config := strings.Replace(m.configText(shared.url, neverPolls), "chains: {", entry, 1)
	m.guard = gt.Start(t, config)

	payingHere := func(amount int64) proposal { return w.proposePaying(dollars(amount)) }
	payingThere := func(amount int64) proposal {
		p := w.propose(gt.Tx{To: friend, Value: milliether(amount)})
		p.request["chainId"] = 1337
		return p
	}
	var (
		authorised atomic.Int32
		callers    sync.WaitGroup
	)
	// Neither chain's ten payments reach the limit alone.
	for range 10 {
		for _, p := range []proposal{payingHere(7), payingThere(7)} {
			callers.Go(func() {
				if m.check(p).Authorises {
					authorised.Add(1)
				}
			})
		}
	}
	callers.Wait()
	if authorised.Load() != 14 {
		t.Errorf("%d payments of $7 were authorised under a limit of $100", authorised.Load())
	}

	gt.Must(t, m.guard.Stop())
	m.guard = gt.StartIn(t, m.guard.Home, config)
	m.expectOverLimit(payingHere(3), verdict.Review, "$101.00")
	m.expectOverLimit(payingThere(3), verdict.Review, "$101.00")
	m.allowed(payingThere(2))
}

// withNextNonce keeps a transaction from being a rival of those that were asked about before it.
func (m *mainnet) withNextNonce(p proposal, ahead uint64) proposal {
	p.request["nonce"] = m.nonce(p.wallet) + ahead
	p.digest = common.Hash{}
	return p
}

func TestTheDefaultBudgetCountsLoss(t *testing.T) {
	m := onMainnet(t)
	w := m.limitedWallet(nil)
	m.trust("friend", friend)
	// The wallet has a million USDC. Neither swap is sent, so the pool keeps its price.
	large := w.proposeBuyingEther(dollars(899_500), ether(346))
	large.request["dryRun"] = true
	gt.Expect(t, m.check(large), verdict.Safe)

	// Once a quarter is lost, the rest cannot move to another asset and lose a quarter there.
	m.allowed(w.proposePaying(dollars(240_000)))
	m.expectOverLimit(m.withNextNonce(w.proposeBuyingEther(dollars(642_500), ether(249)), 1), verdict.Review, "default budget")
}

func TestPricedOrders(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	propose := func(w eoa, sold, bought *big.Int) proposal {
		order := cowOrder{owner: w.Address, sold: sold, bought: bought, validTo: w.m.after(30 * time.Minute)}
		return w.proposeSigning(order.typedData(), func(signature hexutil.Bytes) gt.Tx { return order.settle(sold, signature) })
	}
	m.run("a fair one needs no trust, and its fill costs what it lost", func(m *mainnet) {
		w := m.limitedWallet(object{"per_day": 50})
		m.send(w.Account, approve(usdc, cowRelayer, abi.MaxUint256))
		m.send(relayer, transfer(weth, cow, ether(1)))
		watch := m.startWatching(overWebSocket)
		order := propose(w, dollars(2570), milliether(995))
		m.allowed(order)
		order.execute()
		watch.expectAlerts()
		// The order lost $12.85. It counts twice until the chain has been asked about it.
		watch.until("the end of the order's reservation", func() bool {
			budgets := fetch[verdict.Budgets](watch, "/v1/budgets", nil).Items
			return !slices.ContainsFunc(budgets, func(budget verdict.Budget) bool { return budget.Reserved != "0" })
		})
		m.expectOverLimit(w.proposePaying(dollars(38)), verdict.Review, "$50.85")
		m.allowed(w.proposePaying(dollars(37)))
	})
	m.run("a bad one is stopped at a trusted contract", func(m *mainnet) {
		w := m.limitedWallet(nil)
		m.trust("CoW", cow)
		m.expectFinding(m.check(propose(w, dollars(4000), milliether(10))), verdict.Reject, "swap-bad-price")
	})
}

func TestDepositsAreNoLoss(t *testing.T) {
	m := onMainnet(t)
	m.deployAave()
	w := m.limitedWallet(object{"per_day": 30})
	m.trust("friend", friend)
	m.send(w.Account, approve(usdc, aavePool, abi.MaxUint256))
	watch := m.startWatching(overWebSocket)
	carryOut := func(tx gt.Tx) {
		p := w.propose(tx)
		v := m.allowed(p)
		p.execute()
		watch.expectQuiet(v)
	}
	dryRun := func(calls ...gt.Tx) proposal {
		p := w.propose(calls...)
		p.request["dryRun"] = true
		return p
	}
	carryOut(supplyToAave(usdc, dollars(5000), w.Address))
	carryOut(borrowFromAave(usdc, dollars(1000), w.Address))
	repayAll := repayToAave(usdc, abi.MaxUint256, w.Address)
	m.expectOverLimit(dryRun(repayAll, transfer(usdc, friend, dollars(31))), verdict.Review, "$31.0")
	m.expectOverLimit(dryRun(supplyToAave(usdc, dollars(31), friend)), verdict.Review, "$31.00")
	carryOut(repayAll)
	m.allowed(w.proposePaying(dollars(30)))
}

func TestALargeFirstPayment(t *testing.T) {
	m := onMainnet(t)
	m.deployFeeds()
	treasury := m.newSafe(safe141)
	m.expectFinding(m.check(treasury.propose(transfer(usdc, stranger, dollars(200_000)))), verdict.Review, "recipient-new-large")
	m.allowed(treasury.propose(transfer(usdc, stranger, dollars(1000))))
}
